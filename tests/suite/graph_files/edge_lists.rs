//! Headers, columns, ids and comments in edge lists.

use maskmul::Error;
use maskmul::graph::Reading;
use maskmul::io::{self, Content, EdgeRules, GraphFormat, Separator, Weights};
use proptest::prelude::*;

use super::{assert_ambiguous, listed, read_with};
use crate::support::properties;

fn assert_read_as(cases: &[(&str, &str)]) {
    for (text, want) in cases {
        assert_eq!(
            listed(text, EdgeRules::default()).map_err(|error| error.to_string()).as_deref(),
            Ok(*want),
            "{text:?}"
        );
    }
}

#[test]
fn headers_and_titles_are_told_from_edges() {
    assert_read_as(&[
        ("Source,Target,Weight\nann,bo,2\n\"cy, jr\",\"d \"\"e\"\"\",3\n", "ann>bo:2 cy, jr>d \"e\":3"),
        ("Roads of 2020\n\nfrom;to;km\n1;2;2,5\n2;3;1\n", "1>2:2.5 2>3"),
        ("Roads of 2020\n1 2\n2 3\n", "1>2 2>3"),
        ("Table 1: roads, 2024\nsource,target\nann,bo\n", "ann>bo"),
        ("Report,,\n,,\nann,bo,2\nbo,cy,3\n", "ann>bo:2 bo>cy:3"),
        ("sep=;\nsource;target;weight\n-;-;km\n1;2;3\n", "1>2:3"),
        ("left right\n1 2\n", "1>2"),
        ("a,b,km\n-,-,-\n1,2,3\n", "1>2:3"),
        ("from node\tto node\n1\t2\n", "1>2"),
        ("# FromNodeId\tToNodeId\n18446744073709551615\t0\n", "18446744073709551615>0"),
        ("# target,source\n1,2\n", "2>1"),
        ("#source,target\nann,bo\n", "ann>bo"),
        ("person,friend\nann,bo\n", "ann>bo"),
        ("protein1 protein2 combined_score\nP1 P2 900\n", "P1>P2:900"),
        ("pitcher,batter,outs\nann,bo,3\n", "ann>bo:3"),
        ("0,1\n5,6\n", "0>1 5>6"),
        ("a b\nb c\n1 2\n", "a>b b>c 1>2"),
        ("a b\nc d\n", "a>b c>d"),
        ("u v\nv w\n", "u>v v>w"),
        ("user1 user2\nuser3 user4\n", "user1>user2 user3>user4"),
        ("New York\tLos Angeles\nLos Angeles\tK\u{f6}ln\n", "New York>Los Angeles Los Angeles>K\u{f6}ln"),
        ("source,target\n1,2\n\u{feff}source,target\n2,3\n", "1>2 2>3"),
        ("source,target,weight\na,b,2\nsource,target,weight\nb,c,3\n", "a>b:2 b>c:3"),
        ("source,target\n", ""),
    ]);
}

#[test]
fn an_index_from_pandas_or_r_is_passed_over() {
    assert_read_as(&[
        ("\"a\",\"b\"\n\"1\",7,8\n\"2\",8,9\n", "7>8 8>9"),
        ("\"\",\"V1\",\"V2\"\n\"1\",1e+05,8\n\"2\",8,9\n", "8>9 100000>8"),
        ("\tsource\ttarget\n2\t30\t10\n0\t10\t20\n", "10>20 30>10"),
        (" a b\n2 30 10\n0 10 20\n", "10>20 30>10"),
        ("\"from\" \"to\"\n\"5\" 10 20\n\"7\" 20 30\n", "10>20 20>30"),
        ("from to\n1 10 20\n2 20 30\n", "10>20 20>30"),
        ("\t0\t1\n0\t10\t20\n1\t20\t30\n", "10>20 20>30"),
        (",0,1\n0,10,20\n1,20,30\n", "10>20 20>30"),
        (",Unnamed: 0,a,b\n0,0,10,20\n1,1,20,30\n", "10>20 20>30"),
        ("edge_id,source_node,target_node\n1,10,20\n2,20,30\n", "10>20 20>30"),
    ]);
}

#[test]
fn columns_go_by_their_names() {
    assert_read_as(&[
        ("weight,target,source\n5,1,2\n6,3,4\n", "2>1:5 4>3:6"),
        ("start,end,source,target\n100,160,ann,bo\n", "ann>bo"),
        ("from,to,source,target\n100,160,ann,bo\n", "ann>bo"),
        ("source,from,to\nsurvey,ann,bo\n", "ann>bo"),
        ("start,end,distance\nann,bo,4\n", "ann>bo:4"),
        ("trip,start_time,end_time,start_station,end_station\nx,1,2,ann,bo\n", "ann>bo"),
        ("source,target,length,weight\nA,B,100,2\n", "A>B:2"),
        ("source,target,lanes,length\nA,B,2,100\n", "A>B:100"),
        ("source,target,year\n1,2,1999\n", "1>2"),
        ("timestamp,caller,callee\n1100000000,1,2\n", "1>2"),
        ("# SRC DST UNIXTS\n1 2 1100000000\n", "1>2"),
        ("u,v,key,travel_time\n1,2,0,7.5\n", "1>2:7.5"),
        ("source,target,id,note\n1,2,77,fine\n2,3,78,\n", "1>2 2>3"),
        ("source\ttarget\tnote\n1\t2\tclose friend\n2\t3\tfoe\n", "1>2 2>3"),
        ("source,target\n7,2,5\n1,2,3\n", "1>2:3 7>2:5"),
        ("6,2,4,1289241911\n6,5,2,1289241941\n", "6>2:4 6>5:2"),
        ("1|2|-1\n", "1>2:-1"),
        ("1 2 5\n2 3 1\n3 1 2\n", "1>2:5 2>3 3>1:2"),
        ("1 2 3\n2 3 1\n3 1 2\n", "1>2:3 2>3 3>1:2"),
        ("1 2 # a note\n2 3\n", "1>2 2>3"),
    ]);
    let text = "a,b,Cost,time\n1,2,3,4\n";
    assert_eq!(listed(text, EdgeRules::default().columns(("b", "a", "cost"))).unwrap(), "2>1:3");
    assert_eq!(listed(text, EdgeRules::default().columns((0, 1, 3))).unwrap(), "1>2:4");
    assert_eq!(listed("1 2 3\n4 5\n", EdgeRules::default().columns((0, 1))).unwrap(), "1>2 4>5");
    for (columns, cause) in [("a,b,9", "no column 9"), ("a,b,km", "no column \"km\"")] {
        let rules = EdgeRules::default().columns(columns.parse::<io::Columns>().unwrap());
        let error =
            read_with("g.csv", text, Reading { rules, weights: Weights::Ignored, direction: None }).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn no_row_is_dropped_and_no_two_ids_are_merged() {
    assert_read_as(&[
        ("007 7\n7 08\n", "007>7 7>08"),
        ("+1555 1555\n-5 5\n", "+1555>1555 -5>5"),
        ("1,2\n2,3\n3,4\n4,5\n5,12E3\n", "1>2 2>3 3>4 4>5 5>12E3"),
        ("18446744073709551616 18446744073709551617\n", "18446744073709551616>18446744073709551617"),
        ("1.000000000000000000e+00 2.0\n", "1>2"),
        ("source,target\n#rust,bo\n# a note\n//cdn.example/a,#rust\n", "#rust>bo //cdn.example/a>#rust"),
        ("#who knows whom\nann bo\n", "ann>bo"),
        ("1 2\n#2 3\n3 4\n", "1>2 3>4"),
        ("source,target\n'@ann,''q\n'tis,@ann\n", "@ann>'q 'tis>@ann"),
        ("from,to\n'@ann,@ann\n", "'@ann>@ann"),
        ("a b {'weight': 4}\nb c {'colour': 'red', 'weight': np.float64(0.5)}\n", "a>b:4 b>c:0.5"),
        ("1 2 {\"weight\": 3}\n", "1>2:3"),
        ("(0, 0) (1, 0) {}\n(1, 0) (1, 1) {}\n", "(0, 0)>(1, 0) (1, 0)>(1, 1)"),
        ("\"Smith, J\" \"Doe, K\"\n\"Doe, K\" \"Li, X\"\n", "Smith, J>Doe, K Doe, K>Li, X"),
    ]);
}

#[test]
fn what_could_be_read_in_two_ways_is_an_error_that_names_the_option() {
    let indexed: String = (0..20).map(|row| format!("{row},{},{}\n", row * 7 % 5, row * 3 % 5)).collect();
    let cases = [
        ("0 1 2 3\n1 2 3\n2 3\n", 2, "--format adjlist"),
        ("0,1,2,3\n1,2,3,\n", 2, "--format adjlist"),
        ("5 8\n2 3 4\n1 3 4 5\n", 2, "metis"),
        ("source,target,weight\n1,2,3\n4,5\n", 3, "--columns"),
        (&("1 2\n".repeat(200) + "3 4 5\n"), 201, "--columns"),
        ("0,1,1\n1,0,1\n1,1,0\n", 1, "--format matrix"),
        ("0 2.5 0 1\n0 0 3 0\n7 0 0 0\n0 0 4 0\n", 1, "--format matrix"),
        (",a,b,c\na,1,2,3\nb,4,5,6\nc,7,8,9\n", 1, "--format matrix"),
        ("a,b,c\n0,1,1\n1,0,1\n1,1,0\n", 1, "--format matrix"),
        ("0,1,2\n0,1,1\n1,0,1\n1,1,0\n", 1, "--format matrix"),
        (&("3 ".repeat(150) + "\n").repeat(150), 1, "--format matrix"),
        ("5 4\n1 2\n2 3\n3 4\n4 5\n", 1, "--header"),
        ("pitcher,batter\nann,bo\nbo,cy\n", 1, "--header"),
        ("0,1\nann,bo\nbo,cy\n", 1, "--header"),
        ("ann,bo\nsource,target\nbo,cy\n", 1, "--no-header"),
        ("source,target\na,b\nsource,target\n", 3, "--labels"),
        ("ann bo\n#rust bo\nbo cy\n", 2, "--labels"),
        (&("1 2\n".repeat(200) + "3 007\n"), 201, "--labels"),
        (&("1 2\n".repeat(200) + "+3 7\n"), 201, "--labels"),
        ("1,2\n3,NA\n", 2, "--labels"),
        ("source target\n7 2 5\n", 1, "--columns"),
        ("start,end,a,b\n100,160,ann,bo\n", 2, "--columns"),
        ("0,ann,bo\n1,bo,cy\n2,cy,ann\n3,cy,di\n", 1, "--columns"),
        ("Ann Lee E1\nBo Chen E2\n", 1, "--columns"),
        ("0,1,2\n5,6,1.0\n6,7,2.5\n7,5,1.0\n", 1, "--header"),
        ("0,0,5,0\n1,5,0,2\n2,0,2,0\n", 1, "--format matrix"),
        (&indexed, 1, "--columns"),
        ("New York Los Angeles {}\nLos Angeles San Diego {}\n", 1, "--columns"),
        ("ann knows bo\nbo likes cy\n", 1, "--columns"),
        ("userId,movieId,rating\n1,2,4.0\n2,3,5.0\n", 2, "--bipartite"),
        ("% asym dynamic\n1 2 +1 100\n1 2 -1 200\n", 1, "--columns"),
    ];
    for (text, line, option) in cases {
        assert_ambiguous(text, line, option);
    }
    let error = listed("source,target,length,cost\n1,2,3,4\n", EdgeRules::default()).unwrap_err();
    assert!(
        matches!(error, Error::Ambiguous { .. }) && error.to_string().contains("[\"length\", \"cost\"]"),
        "{error}"
    );
}

#[test]
fn each_option_settles_its_doubt() {
    let rules = EdgeRules::default;
    let cases = [
        ("left right\n1 2\n", rules().header(false), "left>right 1>2"),
        ("pitcher,batter\nann,bo\n", rules().header(true), "ann>bo"),
        ("5 2\n1 2 7\n2 3 8\n", rules().header(true), "1>2:7 2>3:8"),
        ("0,1\n5,6\n0,1\n", rules().header(true), "0>1 5>6"),
        ("ann bo\n#rust bo\n", rules().labels(true), "ann>bo #rust>bo"),
        ("x,y,z\n5,#a,b\n", rules().header(true).labels(true).columns((2, 1, 0)), "b>#a:5"),
        ("0,1,1\n1,0,1\n1,1,0\n", rules().format(GraphFormat::EdgeList), "0>1 1>0 1>1:0"),
        ("a,b c,d\nc,d e\n", rules().separator(Separator::Blanks), "a,b>c,d c,d>e"),
        ("user,item\n1,1\n2,1\n", rules().bipartite(true), "left:1>right:1 left:2>right:1"),
        ("user,item\n1,2\n2,1\n", rules().columns(("user", "item")), "1>2 2>1"),
    ];
    for (text, rules, want) in cases {
        assert_eq!(listed(text, rules).map_err(|error| error.to_string()).as_deref(), Ok(want), "{text:?}");
    }
}

#[test]
fn a_damaged_row_is_an_error_on_its_line() {
    let cases = [
        ("source,target,weight\n1,2,N/A\n2,3,5\n", ":2: the weight \"N/A\" is not a plain number"),
        ("source,target,weight\n1,2,5\n2,3,\n", ":3: the edge \"2,3,\" has no weight"),
        ("ann,bo,NA\nbo,cy,2\n", ":1: the weight \"NA\""),
        ("1 2 5\n2 3 nan\n", ":2: the weight \"nan\" is NaN"),
        ("source,target\n1,2\n,3\n", ":3: the line \",3\" has no vertex in column 1"),
        ("source,target\n\"ann\nlee\",bo\n", ":2: a quote"),
        ("Source,Target,Type\n1,2,Sideways\n2,3,Directed\n", ":2: the type \"Sideways\""),
        ("0 2\n1 {}\n2 {}\n", ":2: the line \"1 {}\" has an edge's attributes"),
        (&("1 2 {}\n".repeat(200) + "2 3 {'weight': 2}\n"), ":201: the edge"),
    ];
    for (text, cause) in cases {
        let error = listed(text, EdgeRules::default()).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn the_reader_returns_how_it_read_the_file() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "# Directed graph\nday;to;from;km\n3;1;2;2,5\n").unwrap();
    let Content::Edges(list) = io::read(&file, EdgeRules::default(), Weights::Read).unwrap() else { panic!() };
    let layout = list.layout.unwrap();
    assert_eq!((list.format, list.directed, list.weights), (GraphFormat::EdgeList, Some(true), Some(vec![2.5])));
    assert_eq!((layout.separator, layout.first_line), (Separator::Byte(b';'), 3));
    assert_eq!((layout.source, layout.target, layout.weight, layout.name_of(3)), (2, 1, Some(3), Some("km")));
}

#[test]
fn no_jumble_of_parts_makes_a_reader_panic() {
    let parts =
        "1|20|0|3 2|x|source|target|Type|directed|,|;| |\t|\n|\n|\n|\r|\"|#|%|(|{|'weight':|}|.5|-|\u{e9}|p sp 3 1|a ";
    let parts = prop::collection::vec(prop::sample::select(parts.split('|').collect::<Vec<_>>()), 0..24);
    let formats = prop::sample::select(["edges", "metis", "dimacs", "adjlist", "matrix"].as_slice());
    let settings = (prop::option::of(formats), any::<Option<bool>>(), any::<bool>());
    let outcome = properties(3000).run(&(parts, settings), |(parts, (format, header, bipartite))| {
        let mut rules = EdgeRules::default().bipartite(bipartite);
        rules.format = format.map(|name| name.parse().unwrap());
        rules.header = header;
        match super::read("jumble", parts.concat(), rules) {
            Ok(graph) => assert!(graph.edges() <= parts.concat().len() as u64),
            Err(error) => assert!(error.to_string().contains("jumble"), "{error}"),
        }
        Ok(())
    });
    outcome.unwrap();
}
