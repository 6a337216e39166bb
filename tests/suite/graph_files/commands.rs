//! The commands on the files of tests/data/cases, on the examples of LDBC Graphalytics, and on their own output.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::cli::{fail, maskmul, succeed};
use crate::support::{gpu, skipped};

/// A folder with these files in it.
fn folder_with(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    folder
}

/// What a command writes to standard output with `-o -`.
fn table(folder: &Path, arguments: &str) -> String {
    let done = maskmul(folder, arguments).args(["-o", "-"]).output().unwrap();
    assert!(done.status.success(), "{arguments}: {done:?}");
    String::from_utf8(done.stdout).unwrap()
}

/// The first two fields of each line, the second of which is a number.
fn values_by_name<'a>(lines: impl Iterator<Item = &'a str>) -> BTreeMap<String, f64> {
    let name_and_value = |line: &str| {
        let fields: Vec<&str> = line.split([',', ' ']).collect();
        (fields[0].to_string(), fields[1].parse().unwrap())
    };
    lines.map(name_and_value).collect()
}

fn are_close(found: &BTreeMap<String, f64>, want: &BTreeMap<String, f64>) -> bool {
    found.keys().eq(want.keys()) && found.values().zip(want.values()).all(|(found, want)| (found - want).abs() < 1e-6)
}

/// Each row of cases.tsv has a command and the outcomes that are right: some fields of its report, the first two
/// columns of its table, or an error with one of some words.
#[test]
fn files_as_people_have_them_give_their_right_results() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/cases");
    let Ok(cases) = std::fs::read_to_string(folder.join("cases.tsv")) else {
        return skipped("the files in tests/data/cases: the tests have been moved away from them");
    };
    for case in cases.lines().skip(1) {
        let [_, arguments, right] = case.split('\t').collect::<Vec<_>>()[..] else { panic!("{case}") };
        let arguments = format!("{arguments} --backend cpu");
        let done = maskmul(&folder, &arguments).arg("--json").output().unwrap();
        let said = String::from_utf8_lossy(&done.stderr).to_lowercase();
        let is_outcome = |outcome: &Value| match (outcome["error"].as_str(), outcome.get("rows")) {
            (Some(words), _) => {
                let words = words.trim_start_matches("(?i)").to_lowercase();
                !done.status.success() && words.split('|').any(|word| said.contains(word))
            }
            _ if !done.status.success() => false,
            (None, Some(rows)) => {
                let found = values_by_name(table(&folder, &arguments).lines().skip(1));
                are_close(&found, &serde_json::from_value(rows.clone()).unwrap())
            }
            (None, None) => {
                let report: Value = serde_json::from_slice(&done.stdout).unwrap();
                outcome.as_object().unwrap().iter().all(|(name, want)| report[name].as_f64() == want.as_f64())
            }
        };
        let right: Vec<Value> = serde_json::from_str(right).unwrap();
        assert!(right.iter().any(is_outcome), "{arguments}: {done:?}");
    }
}

#[test]
fn the_graphalytics_examples_give_their_reference_outputs() {
    let Some(data) = std::env::var_os("MASKMUL_TEST_DATA") else {
        return skipped("the examples of LDBC Graphalytics: MASKMUL_TEST_DATA is not set");
    };
    let folder = PathBuf::from(data).join("graphalytics");
    for (way, source) in [("directed", 1), ("undirected", 2)] {
        let jobs = [
            ("BFS", format!("bfs --source {source}")),
            ("SSSP", format!("sssp --source {source}")),
            ("WCC", "components".into()),
            ("LCC", "clustering".into()),
            ("PR", "pagerank --iterations 2".into()),
            ("CDLP", "communities --iterations 2".into()),
        ];
        for (algorithm, command) in jobs {
            let reference = std::fs::read_to_string(folder.join(format!("example-{way}-{algorithm}"))).unwrap();
            let mut want = values_by_name(reference.lines());
            // A vertex that is not reached has the largest i64, or infinity.
            want.retain(|_, value| *value < 1e18);
            for backend in ["cpu"].into_iter().chain(gpu().map(|_| "gpu")) {
                let found = table(&folder, &format!("{command} example-{way}.e --{way} --backend {backend}"));
                let is_right = are_close(&values_by_name(found.lines().skip(1)), &want);
                assert!(is_right, "{way} {algorithm} on the {backend}: {found}");
            }
        }
    }
}

#[test]
fn strong_components_and_directed_clustering_read_a_list_as_they_say() {
    let edges = "1 2\n2 3\n3 1\n3 4\n";
    let stated = |way: &str| format!("# {way} graph: g.txt\n{edges}");
    let folder = folder_with(&[("g.txt", edges), ("d.txt", &stated("Directed")), ("u.txt", &stated("Undirected"))]);
    let cases = [
        ("components --strong g.txt", "components", json!(2)),
        ("components --strong u.txt", "components", json!(1)),
        ("components --strong u.txt --directed", "components", json!(2)),
        ("components --strong g.txt --undirected", "components", json!(1)),
        ("clustering d.txt", "average_clustering", json!((2.0 + 1.0 / 3.0) / 4.0)),
        ("clustering g.txt --directed", "average_clustering", json!((1.0 + 1.0 / 6.0) / 4.0)),
    ];
    for (arguments, field, want) in cases {
        assert_eq!(succeed(&mut maskmul(folder.path(), arguments)).0[field], want, "{arguments}");
    }
}

#[test]
fn a_route_is_listed_from_its_source_to_its_target() {
    let folder = folder_with(&[("g.txt", "ann cy 9\nann bo 1\nbo cy 2.5\ncy di 1\n")]);
    let route = "sssp g.txt --directed --source ann --target cy";
    assert_eq!(table(folder.path(), route), "vertex,distance,parent\nann,0.0,ann\nbo,1.0,ann\ncy,3.5,bo\n");
    let (report, _) = succeed(&mut maskmul(folder.path(), route));
    assert_eq!([&report["distance"], &report["route"]], [&json!(3.5), &json!(["ann", "bo", "cy"])]);
    let (report, _) = succeed(&mut maskmul(folder.path(), "sssp g.txt --directed --source cy --target ann"));
    assert_eq!([&report["distance"], &report["route"]], [&json!("inf"), &json!([])]);
}

#[test]
fn every_graph_command_takes_a_direction() {
    let folder = folder_with(&[("g.txt", "1 2\n2 3\n3 1\n2 1\n")]);
    for command in ["triangles", "cores", "truss -k 3", "jaccard", "components"] {
        let [plain, directed, undirected] =
            ["", " --directed", " --undirected"].map(|way| table(folder.path(), &format!("{command} g.txt{way}")));
        assert_eq!([&directed, &undirected], [&plain; 2], "{command}");
    }
}

#[test]
fn tables_keep_labels_and_read_back_to_the_same_names() {
    let labels = ["@ann", "#rust", "# note", "=1+1", "'q", "-5", "007", " pad ", "a,\"b\"", "//x", "(a", "K\u{f6}ln"];
    let rows = labels.map(|label| format!("\"{}\",hub\n", label.replace('"', "\"\"")));
    let folder = folder_with(&[("g.csv", &format!("from,to\n{}", rows.concat()))]);
    let run = |arguments| succeed(&mut maskmul(folder.path(), arguments));
    let vertices_in = |name: &str| {
        let lines = std::fs::read_to_string(folder.path().join(name)).unwrap();
        let rows = lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let mut vertices: Vec<String> = rows.map(|row| row["vertex"].as_str().unwrap().into()).collect();
        vertices.sort();
        vertices
    };
    let mut want = [&labels[..], &["hub"]].concat();
    want.sort();

    run("triangles g.csv -o direct.jsonl");
    assert_eq!(vertices_in("direct.jsonl"), want);
    for command in ["jaccard g.csv -o own.csv", "convert g.csv own.csv", "components g.csv -o own.csv"] {
        run(command);
        assert!(std::fs::read_to_string(folder.path().join("own.csv")).unwrap().contains("'=1+1"));
        run("triangles own.csv -o again.jsonl");
        assert_eq!(vertices_in("again.jsonl"), want, "{command}");
    }
}

#[test]
fn json_lines_have_the_columns_of_the_csv() {
    let infinite = "%%MatrixMarket matrix coordinate complex general\n1 2 1\n1 2 inf -0.5\n";
    let folder = folder_with(&[("g.txt", "1 2\n"), ("c.mtx", infinite)]);
    let written = |arguments: &str, name: &str| {
        succeed(maskmul(folder.path(), arguments).arg(name));
        std::fs::read_to_string(folder.path().join(name)).unwrap()
    };
    let tree = "{\"vertex\":1,\"level\":0,\"parent\":1}\n{\"vertex\":2,\"level\":1,\"parent\":1}\n";
    assert_eq!(written("bfs g.txt --source 1 -o", "t.jsonl"), tree);
    assert_eq!(
        written("convert c.mtx", "c.jsonl"),
        "{\"row\":1,\"column\":2,\"value\":{\"re\":\"inf\",\"im\":-0.5}}\n"
    );
    assert_eq!(written("convert c.mtx", "c.csv"), "row,column,value\n1,2,(inf-0.5j)\n");
}

#[test]
fn products_match_their_axes_by_name() {
    let folder = folder_with(&[
        ("ratings.csv", "user,item,rating\nann,tea,5\nann,jam,1\nbo,jam,4\nbo,ham,2\n"),
        ("prices.csv", "item,shop,cost\nham,deli,3\nfig,deli,9\ntea,deli,2\n"),
        ("wanted.csv", "user,shop\nzed,deli\nbo,deli\n"),
        ("a.txt", "0 1 2\n1 2 3\n"),
        ("b.txt", "1 7 10\n9 9 1\n"),
        ("one.mtx", "%%MatrixMarket matrix coordinate real general\n3 3 0\n"),
    ]);
    let cases = [
        ("mxm ratings.csv ratings.csv --transpose-a --top 1", "tea,tea,25.0\njam,jam,17.0\nham,jam,8.0\n"),
        ("mxm ratings.csv prices.csv", "ann,deli,10.0\nbo,deli,6.0\n"),
        ("mxm ratings.csv prices.csv --mask wanted.csv", "bo,deli,6.0\n"),
        ("mxm ratings.csv prices.csv --mask wanted.csv --complement", "ann,deli,10.0\n"),
    ];
    for (arguments, want) in cases {
        assert_eq!(table(folder.path(), arguments), format!("row,column,value\n{want}"), "{arguments}");
    }
    let report = succeed(&mut maskmul(folder.path(), "mxm a.txt b.txt -o c.csv")).0;
    assert_eq!([&report["rows"], &report["cols"]], [&json!(3), &json!(10)]);
    assert_eq!(std::fs::read_to_string(folder.path().join("c.csv")).unwrap(), "row,column,value\n0,7,20.0\n");
    assert_eq!(succeed(&mut maskmul(folder.path(), "mxm b.txt a.txt --transpose-a --mask b.txt")).0["entries"], 0);
    for (arguments, cause) in
        [("mxm ratings.csv prices.csv -o c.mtx", ".csv"), ("mxm ratings.csv one.mtx", "positions")]
    {
        let (code, said) = fail(&mut maskmul(folder.path(), arguments));
        assert!(code == 1 && said.contains(cause), "{arguments}: {said}");
    }
}

#[test]
fn converting_a_file_keeps_its_graph() {
    let banner = "%%MatrixMarket matrix";
    let folder = folder_with(&[
        ("sparse.mtx", &format!("{banner} coordinate real general\n2 2 4\n1 1 0\n1 2 0\n2 1 5\n2 2 0\n")),
        ("dense.mtx", &format!("{banner} array real general\n2 2\n0\n5\n0\n0\n")),
    ]);
    let run = |arguments: &str| succeed(&mut maskmul(folder.path(), arguments)).0;
    for (name, edges) in [("sparse.mtx", 4), ("dense.mtx", 1)] {
        run(&format!("convert {name} g.npz"));
        run("convert g.npz g.mtx");
        for copy in [name, "g.npz", "g.mtx"] {
            assert_eq!(run(&format!("sssp {copy} --source 1"))["edges"], edges, "{name} as {copy}");
        }
    }
}
