//! The command line, run as users run it.

use std::path::Path;
use std::process::{Command, Output, Stdio};

use serde_json::{Value, json};

use crate::support::{expected, gpu, is_emulated, skipped};

/// `maskmul` with the words of `arguments`, in `folder`. `MASKMUL_BIN` names a binary that has been moved.
pub fn maskmul(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(std::env::var_os("MASKMUL_BIN").unwrap_or(env!("CARGO_BIN_EXE_maskmul").into()));
    command.current_dir(folder).args(arguments.split(' '));
    command
}

/// The JSON result and the standard error of a command that must succeed.
pub fn succeed(command: &mut Command) -> (Value, String) {
    let Output { status, stdout, stderr } = command.arg("--json").output().unwrap();
    let said = String::from_utf8(stderr).unwrap();
    assert!(status.success(), "{command:?}: {said}");
    (serde_json::from_slice(&stdout).unwrap(), said)
}

pub fn fail(command: &mut Command) -> (i32, String) {
    let Output { status, stdout, stderr } = command.output().unwrap();
    assert!(stdout.is_empty());
    (status.code().unwrap(), String::from_utf8(stderr).unwrap())
}

pub fn samples() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let files = [
        ("roads.mtx", include_str!("../../data/roads.mtx")),
        ("friends.txt", include_str!("../../data/friends.txt")),
        ("wide.mtx", "%%MatrixMarket matrix coordinate integer symmetric\n3 3 3\n2 1 70000\n3 1 70000\n3 2 70000\n"),
        ("empty.mtx", "%%MatrixMarket matrix coordinate real general\n0 0 0\n"),
    ];
    files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
    folder
}

#[test]
fn commands_report_their_results_on_each_back_end() {
    let folder = samples();
    let cases = [
        (
            "mxm wide.mtx wide.mtx --mask wide.mtx",
            json!({"rows": 3, "cols": 3, "entries": 6, "sum": 29_400_000_000_u64}),
        ),
        ("mxm wide.mtx wide.mtx --mask wide.mtx --complement --semiring plus_pair", json!({"entries": 3, "sum": 6})),
        ("mxm wide.mtx wide.mtx --transpose-a --semiring lor_land --reduce land", json!({"value": true})),
        (
            "mxm roads.mtx roads.mtx --mask roads.mtx --structural --semiring min_plus",
            json!({"entries": 3, "sum": 17.0}),
        ),
        ("mxm empty.mtx empty.mtx --repeat 2", json!({"rows": 0, "entries": 0, "sum": 0.0})),
        ("mxm empty.mtx empty.mtx --reduce min", json!({"value": "inf"})),
        ("triangles friends.txt --threads 1", json!({"vertices": 7, "edges": 10, "triangles": 5})),
        ("truss friends.txt --max", json!({"k": 4, "truss_edges": 6})),
        ("truss empty.mtx --max", json!({"k": 0, "truss_edges": 0})),
        ("cores friends.txt", json!({"k": 3, "core_vertices": 4})),
        ("cores empty.mtx", json!({"k": 0, "core_vertices": 0})),
        ("jaccard empty.mtx", json!({"pairs": 0})),
        ("truss friends.txt -k 3", json!({"k": 3, "truss_edges": 9})),
        ("components empty.mtx", json!({"vertices": 0, "components": 0})),
        ("components --strong empty.mtx", json!({"components": 0})),
        ("communities empty.mtx", json!({"communities": 0})),
        ("bfs wide.mtx --source 3", json!({"directed": false, "reached": 3, "depth": 1})),
    ];
    for backend in ["cpu"].into_iter().chain(gpu().map(|_| "gpu")) {
        for (arguments, want) in &cases {
            let (result, said) = succeed(maskmul(folder.path(), arguments).args(["--backend", backend]));
            assert!(
                want.as_object().unwrap().iter().all(|(name, value)| result[name] == *value),
                "{arguments}: {result}"
            );
            assert!(
                said.is_empty()
                    && result["backend"] == backend
                    && result["seconds"].is_f64()
                    && result["first_seconds"].is_f64()
            );
        }
    }
}

#[test]
fn generated_converted_and_computed_files_agree() {
    let folder = samples();
    let run = |arguments| succeed(&mut maskmul(folder.path(), arguments)).0;
    let generated = run("generate kron8 -o g.npz");
    run("convert g.npz g.mtx.gz");
    assert_eq!(run("info g.mtx.gz")["sum"], generated["sum"]);
    run("generate kron8 --oriented -o l.mtx");
    let support =
        run("mxm l.mtx l.mtx --transpose-b --mask l.mtx --structural --semiring plus_pair --type i64 -o c.npz");
    assert_eq!([&support["sum"], &run("info c.npz")["sum"]], [&run("triangles g.npz")["triangles"]; 2]);
}

#[test]
fn errors_exit_with_1_name_their_cause_and_keep_the_output() {
    let folder = samples();
    let cases = [
        ("mxm wide.mtx roads.mtx -o empty.mtx", 1, "A is 3x3 and B is 5x5"),
        ("mxm wide.mtx wide.mtx --semiring plus_nothing -o empty.mtx", 1, "unknown operator \"nothing\""),
        ("mxm wide.mtx wide.mtx --semiring lor_land --type f64", 1, "unknown monoid \"lor\""),
        ("info missing.mtx --trace empty.mtx", 1, "missing.mtx"),
        ("mxm wide.mtx missing.mtx -o empty.mtx", 1, "missing.mtx: No such file"),
        ("mxm wide.mtx wide.mtx -o c.txt", 1, "must end in .mtx"),
        ("mxm wide.mtx", 2, "<B>"),
        ("bfs empty.mtx --source 1", 1, "is not in the graph"),
        ("components friends.txt -o friends.txt", 1, "would replace the input"),
        ("components friends.txt -o empty.mtx", 1, "plain CSV"),
        ("info friends.txt --columns 0,1", 2, "from 1 up"),
        ("sssp roads.mtx --source 0", 1, "its ids lie from 1 to 5"),
        ("sssp roads.mtx --source 1 --target 6", 1, "vertex \"6\" is not in the graph"),
        ("pagerank roads.mtx --seeds -7,1", 1, "vertex \"-7\" is not in the graph"),
        ("pagerank roads.mtx --iterations 0", 2, "from 1 up"),
        ("pagerank roads.mtx --iterations 100001", 1, "at most 100000 iterations"),
        ("pagerank roads.mtx --iterations 2 --tolerance 0.1", 2, "cannot be used with"),
        ("communities roads.mtx --iterations 0", 2, "from 1 up"),
        ("truss friends.txt -k 1", 1, "k is at least 2"),
        ("truss friends.txt", 2, "-k"),
        ("pagerank friends.txt -o nowhere/ranks.csv", 1, "nowhere/ranks.csv"),
        ("generate kron99 -o empty.mtx", 2, "a scale up to 28"),
    ];
    for (arguments, code, cause) in cases {
        let (exit, said) = fail(&mut maskmul(folder.path(), arguments));
        assert!(exit == code && said.contains(cause), "{arguments}: {exit} {said}");
    }
    assert_eq!(succeed(&mut maskmul(folder.path(), "info empty.mtx")).0["rows"], 0);
}

#[test]
fn without_a_gpu_the_commands_say_what_to_install() {
    if gpu().is_some() {
        return skipped("the messages about a missing GPU: there is one");
    }
    let folder = samples();
    let (code, said) = fail(&mut maskmul(folder.path(), "triangles friends.txt --backend gpu"));
    let devices = succeed(&mut maskmul(folder.path(), "devices")).0;
    assert!(code == 1 && said.contains("NVIDIA") && said.contains(devices["gpu"].as_str().unwrap()), "{said}");
}

#[test]
fn a_failed_allocation_is_made_good_in_tiles_and_a_failed_launch_writes_nothing() {
    if !is_emulated() {
        return skipped("failures of the driver: they need the emulator");
    }
    let folder = samples();
    succeed(&mut maskmul(folder.path(), "generate kron7 -o g.npz"));
    let job = "mxm g.npz g.npz --transpose-b --mask g.npz --backend gpu --burble -o c.mtx";
    let result = || std::fs::read(folder.path().join("c.mtx")).ok();
    let right = (succeed(&mut maskmul(folder.path(), job)), result()).1;
    for (kind, cause, want) in [("allocation", "in tiles", right), ("launch", "failed to launch", None)] {
        let failures = (1..).take_while(|call| {
            let _ = std::fs::remove_file(folder.path().join("c.mtx"));
            let output =
                maskmul(folder.path(), job).env("MASKMUL_EMULATOR_FAIL", format!("{kind}:{call}")).output().unwrap();
            let failed = String::from_utf8_lossy(&output.stderr).contains(cause);
            assert!(result().is_some() == output.status.success() && (!failed || result() == want), "{output:?}");
            failed
        });
        assert!(failures.count() >= 5);
    }
    succeed(&mut maskmul(folder.path(), "generate kron16 -o g.npz"));
    let mut command = maskmul(folder.path(), "mxm g.npz g.npz --mask g.npz --threads 1 --repeat 2");
    let (result, said) = succeed(command.env("MASKMUL_EMULATOR_FAIL", "launch:1"));
    assert!(result["backend"] == "cpu" && said.matches("using the CPU from now on").count() == 1, "{said}");
}

#[test]
fn inputs_that_broke_other_libraries_give_their_right_results() {
    let Some((file, _)) = expected("inputs").pop() else { return };
    let (inputs, out) = (file.parent().unwrap(), tempfile::NamedTempFile::new().unwrap());
    let graphs = [
        ("self_loops.txt", [5, 5, 2, 2]),
        ("huge_ids.txt", [5, 4, 1, 2]),
        ("wide_counts.mtx", [3, 3, 1, 1]),
        ("zero_by_zero.mtx", [0, 0, 0, 0]),
        ("jit_race_wheel.txt", [7, 12, 6, 1]),
        ("jit_unwritable_bowtie.txt", [5, 6, 2, 1]),
        ("bom.csv", [4, 4, 1, 1]),
    ];
    for (name, want) in graphs {
        let [counted, joined] = ["triangles", "components"].map(|job| succeed(maskmul(inputs, job).arg(name)).0);
        assert_eq!(
            [&counted["vertices"], &counted["edges"], &counted["triangles"], &joined["components"]],
            want,
            "{name}"
        );
    }
    let said = succeed(maskmul(inputs, "triangles self_loops.txt -o").arg(out.path())).1;
    assert_eq!(std::fs::read_to_string(out.path()).unwrap(), "vertex,triangles\n10,1\n11,2\n12,2\n13,1\n14,0\n");
    assert!(said.lines().count() == 1 && said.contains("self-loops"), "{said}");
    for (name, cause) in [
        ("short_body.mtx", "7 entries declared, 3 found"),
        ("skew_array_with_diagonal.mtx", "3 values expected, 6 found"),
    ] {
        assert!(fail(maskmul(inputs, "info").arg(name)).1.contains(cause), "{name}");
    }
}

#[test]
fn labels_stay_text_in_tables_and_names_in_drawings() {
    let (folder, name) = (samples(), "<b>&.csv");
    let path = |name: &str| folder.path().join(name);
    std::fs::write(path(name), "=1+1,\"a,b\"\n'q,-5\n").unwrap();
    let input = std::fs::File::open(path(name)).unwrap();
    succeed(maskmul(folder.path(), "components - --no-header -o out.csv").stdin(input));
    let table = std::fs::read_to_string(path("out.csv")).unwrap();
    assert_eq!(table, "vertex,component\n'=1+1,'=1+1\n\"a,b\",'=1+1\n''q,''q\n-5,''q\n");
    assert_eq!(succeed(maskmul(folder.path(), "info --spy out.svg").arg(name)).0["entries"], 2);
    let drawing = std::fs::read_to_string(path("out.svg")).unwrap();
    assert!(
        drawing.contains("&lt;b&gt;&amp;.csv: 4 x 4, 2 entries") && drawing.matches("<circle").count() == 1,
        "{drawing}"
    );
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let (folder, (reader, writer)) = (samples(), std::io::pipe().unwrap());
    drop(reader);
    for arguments in ["pagerank friends.txt", "pagerank friends.txt -o -"] {
        let done = maskmul(folder.path(), arguments)
            .stdout(writer.try_clone().unwrap())
            .stderr(Stdio::piped())
            .output()
            .unwrap();
        assert!(done.status.success() && done.stderr.is_empty(), "{done:?}");
    }
    let table = maskmul(folder.path(), "betweenness wide.mtx --sources 1,1 -o -").output().unwrap().stdout;
    assert_eq!(table, b"vertex,betweenness\n1,0.0\n2,0.0\n3,0.0\n");
}

/// A limit on a file's size stands for a full disk. Unless its signal is ignored, it also kills the writer midway.
#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_or_a_kill_leaves_the_old_file_and_no_other() {
    let folder = samples();
    let before =
        || (folder.path().read_dir().unwrap().count(), std::fs::read(folder.path().join("roads.mtx")).unwrap());
    let old = before();
    for (signal, code) in [("trap '' XFSZ", Some(1)), ("ulimit -c 0", None)] {
        let script = format!("{signal}; ulimit -f 8; exec \"$0\" generate kron10 -o roads.mtx");
        let mut shell = Command::new("sh");
        let done = shell.arg("-c").arg(script).arg(maskmul(folder.path(), "").get_program()).current_dir(folder.path());
        assert_eq!((done.output().unwrap().status.code(), before()), (code, old.clone()));
    }
}
