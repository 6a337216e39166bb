//! What each format states about its graph, and the errors for a damaged file.

use std::io::Write;

use maskmul::graph::Graph;
use maskmul::io::{self, EdgeRules, GraphFormat};

use super::{described, read};

#[test]
fn what_a_file_states_is_obeyed() {
    let cases = [
        ("g.graph", "% a path\n4 2\n2\n% between\n1 3\n2\n\n", "1-2 2-3 4"),
        ("g.graph", "4 1\n\n3\n2\n", "2-3 1 4"),
        ("g.graph", " 3 2 1\n 2 7\n 1 7 3 2.5\n 2 2.5\n", "1-2:7 2-3:2.5"),
        ("g.graph", "3 2 011 2\n5 6 2 7\n0 0 1 7 3 4\n1 1 2 4\n", "1-2:7 2-3:4"),
        ("g.graph", "2 1 110\n9 8 2\n7 6 1\n", "1-2"),
        ("g.graph", "2 1\r\n2\r\n1\r\n\r\n\r\n", "1-2"),
        ("g.gr", "c roads\np sp 4 3\nc arcs\na 1 2 7\na 1 2 5\na 3 2 0\n", "1>2:5 3>2:0 4"),
        ("g.col", "p edge 3 2\nn 1 5\ne 1 2\ne 2 1\n", "1-2 3"),
        ("g.col", "p col 3 4\ne 1 2\ne 2 3\n", "1-2 2-3"),
        ("g.gr", "p tw 3 1\n1 3\n", "1-3 2"),
        ("g.txt", "c found by its content\np max 2 1\nn 1 s\nn 2 t\na 1 2 9\n", "1>2:9"),
        ("g.adjlist", "#make.py\n# GMT Mon\n# \n0 1 2\n1 2\n2\n7\n", "0-1 0-2 1-2 7"),
        ("g.adjlist", "ann bo cy # a note\ndi\n", "ann-bo ann-cy di"),
        ("g.adjlist", "1: 2 3\n4:\n", "1-2 1-3 4"),
        ("g.adjlist", "a;b;c\nb;c\n", "a-b a-c b-c"),
        ("out.g", "% sym unweighted\n% 2 3 3\n1 2 \n2 3 \n", "1-2 2-3"),
        ("out.g", "% asym unweighted\n1 2 5 1100000000\n3 2\n", "1>2 3>2"),
        ("out.g", "% asym posweighted\n1 2\t5 1100000000\n", "1>2:5"),
        ("out.g", "% bip unweighted\n1 1\n1 2\n", "left:1-right:1 left:1-right:2"),
        ("g.txt", "% sym is short for symmetric\n% asym is not\n1 2\n", "1-2"),
        ("g.txt", "# Directed graph (each unordered pair of nodes is saved once): g.txt\n0\t1\n", "0>1"),
        ("g.txt", "# Undirected graph: g.txt\n0\t1\n", "0-1"),
        ("g.csv", "Source,Target,Type,Id,Label,timeset,Weight\n1,2,Directed,0,,,2\n", "1>2:2"),
        ("g.csv", "Source,Target,Type,Id\na,b,Undirected,7\n", "a-b"),
        ("g.csv", "Source,Target,Type,Weight\n1,2,Undirected,4\n2,3,directed,5\n", "1>2:4 2>1:4 2>3:5"),
        ("g.csv", "source,target,type\n1,2,friend\n", "1-2"),
        ("g.mtx", "%%MatrixMarket matrix coordinate real general\n2 2 3\n1 2 5\n1 2 1\n2 1 0\n", "1>2:6 2>1:0"),
        ("g.mtx", "%%MatrixMarket matrix coordinate real general\n2 2 4\n1 1 0\n1 2 0\n2 1 0\n2 2 0\n", "1-2:0"),
        ("g.mtx", "%%MatrixMarket matrix array real general\n2 2\nnan\n3\ninf\n0\n", "2>1:3"),
    ];
    for (name, text, want) in cases {
        let found = read(name, text, EdgeRules::default()).map(|graph| described(&graph));
        assert_eq!(found.map_err(|error| error.to_string()).as_deref(), Ok(want), "{text:?}");
    }
}

#[test]
fn a_format_that_is_asked_for_outweighs_the_name() {
    let cases = [
        (GraphFormat::Metis, "2 1\n2\n1\n", "1-2"),
        (GraphFormat::AdjacencyList, "0 1 2\n1 2\n", "0-1 0-2 1-2"),
        (GraphFormat::EdgeList, "2 1\n", "1-2"),
        (GraphFormat::AdjacencyMatrix, "0,1,0\n1,0,0\n0,0,0\n", "0-1 2"),
        (GraphFormat::AdjacencyMatrix, "0 2.5\ninf nan\n", "0>1:2.5"),
        (GraphFormat::AdjacencyMatrix, ";a;b;c\na;;1,5;\nb;;;2\nc;;;\n", "a>b:1.5 b>c:2"),
        (GraphFormat::AdjacencyMatrix, "\"\",\"V1\",\"V2\"\n\"1\",0,1\n\"2\",1,0\n", "1-2"),
        (GraphFormat::AdjacencyMatrix, "\"a\" \"b\"\n\"a\" FALSE TRUE\n\"b\" FALSE FALSE\n", "a>b"),
        (GraphFormat::AdjacencyMatrix, "a,b\n0,1\n1,0\n", "a-b"),
        (GraphFormat::AdjacencyMatrix, "id,5,6\n5,0,1\n6,0,0\n", "5>6"),
    ];
    for (format, text, want) in cases {
        let found = read("g.gr", text, EdgeRules::default().format(format)).map(|graph| described(&graph));
        assert_eq!(found.map_err(|error| error.to_string()).as_deref(), Ok(want), "{text:?}");
    }
}

#[test]
fn a_damaged_file_is_an_error_with_its_line_and_cause() {
    let cases = [
        ("g.graph", "", ":1: this METIS file ends"),
        ("g.graph", "ann bo\n", ":1: the first line of a METIS file"),
        ("g.graph", "3 2\n2\n1 4\n2\n", ":3: the neighbour \"4\" is outside"),
        ("g.graph", "3 2\n1\n0 2\n1\n", ":3: the neighbour \"0\" is outside"),
        ("g.graph", "3 2\n2\n1 3\n", ":4: the file ends after 2 of its 3 vertices"),
        ("g.graph", "3 5\n2\n1 3\n2\n", ":1: 5 edges declared, 2 found"),
        ("g.graph", "3 2\n2\n% note\n1 3\n1\n", ":4: vertex 2 lists 3, which does not list it"),
        ("g.graph", "2 1 1\n2 5\n1 6\n", ":2: the edge to 2 weighs 5 here, and 6"),
        ("g.graph", "2 1 1\n2 5\n1\n", ":3: no weight follows"),
        ("g.graph", "2 1\n2\n1\n\n1\n", ":5: the 2 vertices of this METIS file have had their lines"),
        ("g.graph", "1000000000000 1000000000000\n2\n1\n", ":4: the file ends after 2"),
        ("g.gr", "1 2\n", ":1: a DIMACS file begins with"),
        ("g.gr", "c\np sp 3 2\na 1 2 5\n", ":2: 2 edges declared, 1 found"),
        ("g.gr", "p sp 3 2\na 1 2 5\na 2 4 5\n", ":3: the vertex \"4\" is outside 1..=3"),
        ("g.gr", "p sp 3 2\na 1 2 5\na 2 3\n", ":3: the line \"a 2 3\" is not \"a source target weight\""),
        ("g.gr", "p sp 3 1\na 1 2 x\n", ":2: the weight \"x\""),
        ("g.adjlist", "1 2\n2 {}\n", ":2: this has an edge's attributes"),
        ("g.adjlist", &("1 2 3\n".repeat(200) + "1 x\n"), ":201: the vertex id \"x\""),
        ("out.g", "% sym unweighted\n% 3 3 3\n1 2\n2 3\n", ":2: 3 edges declared, 2 found"),
        ("g.net", "% note\n*Vertices 2\n1 \"p\"\n", "Pajek"),
        ("g.txt", "Creator \"x\"\ngraph\n[\n", "GML"),
        ("g.txt", "graph [\n  node [\n", "GML"),
        ("g.graphml", "<?xml version='1.0'?>\n<graphml>\n", "GraphML"),
        ("g.txt", "digraph G {\n a -> b\n}\n", "DOT"),
        ("g.txt", "PAR1\u{15}\u{4}", "Parquet"),
    ];
    for (name, text, cause) in cases {
        let error = read(name, text, EdgeRules::default()).unwrap_err().to_string();
        assert!(error.contains(name) && error.contains(cause), "{error}");
    }
}

#[test]
fn the_files_beside_a_graphalytics_edge_file_are_obeyed() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    let read = || Graph::read(folder.path().join("g.e")).map(|graph| described(&graph));
    write("g.e", "1 3 0.5\n3 9 2\n");
    assert_eq!(read().unwrap(), "1-3:0.5 3-9:2");
    write("g.v", "1\n3\n4\n9\n");
    assert_eq!(read().unwrap(), "1-3:0.5 3-9:2 4");
    write("g.properties", "# Filenames\ngraph.g.vertex-file = g.v\ngraph.g.directed = true\n");
    assert_eq!(read().unwrap(), "1>3:0.5 3>9:2 4");
    for (vertices, cause) in [("1\n2\n3\n", "g.e:2: the vertex 9 is not in"), ("1\nx\n", "g.v:2:")] {
        write("g.v", vertices);
        let error = read().unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn as_a_matrix_a_file_has_the_edges_that_it_has_as_a_graph() {
    let folder = tempfile::tempdir().unwrap();
    let cases = [
        ("g.graph", "3 1 1\n2 7\n1 7\n\n", vec![(0, 1, 7.0), (1, 0, 7.0)]),
        ("g.gr", "p sp 3 2\na 1 2 7\na 1 2 5\n", vec![(0, 1, 5.0)]),
        ("g.col", "p edge 3 2\ne 1 2\ne 2 1\n", vec![(0, 1, 1.0), (1, 0, 1.0)]),
        ("out.g", "% sym posweighted\n1 2 4\n2 2 3\n", vec![(1, 2, 4.0), (2, 1, 4.0), (2, 2, 3.0)]),
        ("g.adjlist", "0 1\n2\n", vec![(0, 1, 1.0)]),
    ];
    for (name, text, want) in cases {
        std::fs::write(folder.path().join(name), text).unwrap();
        let matrix = io::read_matrix(folder.path().join(name)).unwrap().cast::<f64>().unwrap();
        assert_eq!((matrix.shape(), matrix.to_triples().unwrap()), ((3, 3), want), "{name}");
    }
}

#[test]
fn a_stream_with_zstds_longest_window_is_read() {
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.window_log(31).unwrap();
    encoder.write_all(b"1 2\n").unwrap();
    let packed = encoder.finish().unwrap();
    assert!(zstd::decode_all(&packed[..]).is_err(), "the window is past the decoder's default limit");
    assert_eq!(described(&read("g.txt.zst", packed, EdgeRules::default()).unwrap()), "1-2");
}
