//! The command line, run as users run it.

use std::path::Path;
use std::process::{Command, Output};

use serde_json::{Value, json};

use crate::support::{gpu, skipped};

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
        ("generate kron99 -o empty.mtx", 2, "a scale up to 28"),
    ];
    for (arguments, code, cause) in cases {
        let (exit, said) = fail(&mut maskmul(folder.path(), arguments));
        assert!(exit == code && said.contains(cause), "{arguments}: {exit} {said}");
    }
    assert_eq!(succeed(&mut maskmul(folder.path(), "info empty.mtx")).0["rows"], 0);
}

#[test]
fn the_burble_and_the_timeline_show_the_steps() {
    let folder = samples();
    let (_, said) = succeed(&mut maskmul(folder.path(), "triangles friends.txt --burble --trace t.json"));
    assert!(
        ["plus_pair in u64", "7x7 sparse by row", "back end: cpu", "the operands are tiny", "/s"]
            .iter()
            .all(|part| said.contains(part)),
        "{said}"
    );
    let timeline: Vec<Value> = serde_json::from_slice(&std::fs::read(folder.path().join("t.json")).unwrap()).unwrap();
    assert!(timeline.iter().any(|event| event["ph"] == "B" && event["name"] == "near vectors held"), "{timeline:?}");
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
fn a_failed_allocation_or_launch_is_an_error_that_writes_nothing() {
    if gpu().is_none_or(|engine| engine.gpu().unwrap().name != "maskmul emulator") {
        return skipped("failures of the driver: they need the emulator");
    }
    let folder = samples();
    succeed(&mut maskmul(folder.path(), "generate kron7 -o g.npz"));
    for (kind, cause) in [("allocation", "bytes are needed"), ("launch", "failed to launch")] {
        let failures = (1..).take_while(|call| {
            let mut command =
                maskmul(folder.path(), "mxm g.npz g.npz --transpose-b --mask g.npz --backend gpu -o c.mtx");
            let output = command.env("MASKMUL_EMULATOR_FAIL", format!("{kind}:{call}")).output().unwrap();
            let written = std::fs::remove_file(folder.path().join("c.mtx")).is_ok();
            assert!(
                written == output.status.success()
                    && (written || String::from_utf8_lossy(&output.stderr).contains(cause)),
                "{output:?}"
            );
            !written
        });
        assert!(failures.count() >= 5);
    }
    succeed(&mut maskmul(folder.path(), "generate kron14 -o g.npz"));
    let mut command = maskmul(folder.path(), "mxm g.npz g.npz --mask g.npz --threads 1 --repeat 2");
    let (result, said) = succeed(command.env("MASKMUL_EMULATOR_FAIL", "launch:1"));
    assert!(result["backend"] == "cpu" && said.matches("using the CPU from now on").count() == 1, "{said}");
}
