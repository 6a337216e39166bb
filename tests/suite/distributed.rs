//! The command line under `mpirun`, against a single process.

use std::path::Path;
use std::process::Command;

use maskmul::{Layout, Matrix, io};
use serde_json::Value;

use crate::cli::{fail, maskmul, samples, succeed};
use crate::maps::{Map, matrix, uneven};
use crate::support::{gpu, mpirun};

fn on_ranks(ranks: usize, folder: &Path, arguments: &str) -> Command {
    let (alone, mut command) = (maskmul(folder, arguments), mpirun(ranks));
    command.current_dir(folder).arg(alone.get_program()).args(alone.get_args()).arg("--distributed");
    command
}

fn without_times(mut report: Value) -> Value {
    report
        .as_object_mut()
        .unwrap()
        .retain(|name, _| !name.contains("seconds") && !name.contains("peak") && name != "ranks");
    report
}

fn inputs() -> tempfile::TempDir {
    let folder = samples();
    let path = |name: &str| folder.path().join(name);
    let [a, b, m] =
        [(1, (90, 70)), (2, (70, 80)), (3, (90, 80))].map(|(seed, shape)| matrix(shape, &uneven(seed, shape, 60, 5)));
    let vast: Map = uneven(4, (60, 60), 50, 6).into_iter().map(|((i, j), x)| ((i << 50, j << 50), x)).collect();
    let dense = Matrix::from_dense((80, 70), Layout::ByRow, (0..5600).map(|k| k % 11 - 5).collect()).unwrap();
    let files = [
        (a, "a.mtx.gz"),
        (b.to_layout(Layout::ByColumn).unwrap(), "b.npz"),
        (m, "m.npz"),
        (matrix((9000, 9000), &uneven(6, (9000, 9000), 900, 0)), "thin.npz"),
        (Matrix::from_dense((9, 9), Layout::ByRow, (0..81).map(|k| k % 4 / 3).collect()).unwrap(), "full.npy"),
        (matrix((1 << 56, 1 << 56), &vast), "vast.npz"),
        (dense.clone(), "d.npy"),
        (dense.t(), "d.mtx"),
    ];
    files.iter().for_each(|(matrix, name)| io::write(matrix, path(name)).unwrap());
    let edges = uneven(5, (200, 200), 150, 6).into_keys().map(|(i, j)| format!("{},{}\n", !(i * 977), !(j * 977)));
    std::fs::write(path("ids.csv"), edges.collect::<String>()).unwrap();
    succeed(&mut maskmul(folder.path(), "generate kron10 -o kron.npz"));
    succeed(&mut maskmul(folder.path(), "generate mesh10 -o mesh.mtx"));
    folder
}

#[test]
fn any_number_of_ranks_gives_what_one_process_does() {
    let folder = inputs();
    let jobs = [
        "triangles kron.npz",
        "triangles mesh.mtx --repeat 1",
        "triangles friends.txt",
        "triangles ids.csv",
        "triangles vast.npz",
        "triangles full.npy",
        "mxm thin.npz thin.npz --mask thin.npz --structural --semiring plus_second -o out.mtx",
        "mxm a.mtx.gz b.npz --mask m.npz --semiring plus_minus -o out.mtx",
        "mxm a.mtx.gz d.npy --transpose-b --mask m.npz --complement --structural -o out.mtx",
        "mxm a.mtx.gz d.mtx --top 3 -o out.mtx",
        "mxm b.npz a.mtx.gz --transpose-a --transpose-b --semiring max_secondj -o out.mtx",
        "mxm vast.npz vast.npz --mask vast.npz --semiring min_firsti -o out.mtx",
        "mxm wide.mtx wide.mtx --reduce min",
        "mxm empty.mtx empty.mtx -o out.mtx",
    ];
    for job in jobs {
        let run = |mut command: Command| {
            let report = succeed(&mut command).0;
            let written = job.contains("-o").then(|| io::read_matrix(folder.path().join("out.mtx")).unwrap());
            let _ = std::fs::remove_file(folder.path().join("out.mtx"));
            (
                report["ranks"].as_array().map(Vec::len),
                without_times(report),
                written.map(|own| own.cast::<f64>().unwrap().to_triples().unwrap()),
            )
        };
        let (_, report, written) = run(maskmul(folder.path(), job));
        for ranks in 1..=4 {
            assert_eq!(
                run(on_ranks(ranks, folder.path(), job)),
                (Some(ranks), report.clone(), written.clone()),
                "{job}"
            );
        }
    }
}

#[test]
fn two_ranks_can_share_a_gpu() {
    let Some(_) = gpu() else { return };
    let (folder, job) = (inputs(), "triangles kron.npz --backend gpu");
    let [shared, alone] =
        [on_ranks(2, folder.path(), job), maskmul(folder.path(), job)].map(|mut own| succeed(&mut own).0);
    assert_eq!(without_times(shared), without_times(alone));
}

#[test]
fn a_failure_on_any_rank_ends_the_job_with_its_message_and_keeps_the_output() {
    let (folder, elsewhere) = (samples(), tempfile::tempdir().unwrap());
    std::fs::write(folder.path().join("bad.mtx"), "%%MatrixMarket matrix coordinate real general\n2 2 1\n3 1 1\n")
        .unwrap();
    std::fs::write(folder.path().join("out.mtx"), "old").unwrap();
    let job = "mxm roads.mtx roads.mtx -o out.mtx";
    let mut one_lacks_the_file = on_ranks(2, folder.path(), job);
    let alone = maskmul(folder.path(), job);
    one_lacks_the_file.args([":", "-n", "1", "--wdir"]).arg(elsewhere.path()).arg(alone.get_program());
    one_lacks_the_file.args(alone.get_args()).arg("--distributed");
    let cases = [
        (one_lacks_the_file, "error: rank 2: roads.mtx: No such file"),
        (on_ranks(3, folder.path(), "mxm roads.mtx bad.mtx -o out.mtx"), "error: bad.mtx:3: row"),
        (on_ranks(2, folder.path(), "mxm roads.mtx wide.mtx -o out.mtx"), "A must have as many columns as B has rows"),
        (on_ranks(2, folder.path(), "mxm roads.mtx roads.mtx -o absent/out.mtx"), "error: rank 0: absent/out.mtx"),
        (on_ranks(2, folder.path(), "triangles -"), "not standard input"),
        (on_ranks(2, folder.path(), "info roads.mtx"), "--distributed is for mxm"),
    ];
    for (mut command, message) in cases {
        let (code, said) = fail(&mut command);
        assert!(code == 1 && said.matches(message).count() == 1, "{command:?}: {said}");
        assert_eq!(std::fs::read_to_string(folder.path().join("out.mtx")).unwrap(), "old");
    }
}

#[test]
fn ranks_take_the_gpus_in_turn() {
    let Some(_) = gpu() else { return };
    as_ranks("ranks_take_the_gpus", 3, |world| {
        let builder = maskmul::Engine::builder().backend(maskmul::Backend::Gpu);
        let engine = builder.gpu_in_turn(world.local_rank()).build().unwrap();
        let number = engine.test_gpu().unwrap().number;
        if crate::support::is_emulated() {
            assert_eq!(number, world.rank() % 2);
        }
    });
}

#[test]
fn a_rank_has_every_core_unless_a_binding_was_asked_for() {
    let folder = samples();
    let threads = |binding: &[&str]| {
        let alone = maskmul(folder.path(), "triangles friends.txt --backend cpu --burble --distributed");
        let mut command = mpirun(1);
        command.current_dir(folder.path()).args(binding).arg(alone.get_program()).args(alone.get_args());
        let report = succeed(&mut command).0;
        let mut decisions = report["burble"]["decisions"].as_array().unwrap().iter();
        decisions.find(|decision| decision["topic"] == "threads").unwrap()["value"]
            .as_str()
            .unwrap()
            .parse::<usize>()
            .unwrap()
    };
    assert!(threads(&[]) >= std::thread::available_parallelism().unwrap().get());
    assert_eq!(threads(&["--bind-to", "hwthread"]), 1);
}

/// A test that is run again under `mpirun`, where it finds a [`World`](maskmul::dist::World) of that many ranks.
fn as_ranks(name: &str, ranks: usize, body: impl FnOnce(&maskmul::dist::World)) {
    if std::env::var_os("MASKMUL_TEST_RANK").is_some() {
        return body(&maskmul::dist::World::start().unwrap());
    }
    let mut command = mpirun(ranks);
    command.arg(std::env::current_exe().unwrap()).args(["--include-ignored", "--nocapture", name]);
    let output = command.env("MASKMUL_TEST_RANK", "").output().unwrap();
    let said = [output.stdout, output.stderr].map(|own| String::from_utf8(own).unwrap()).concat();
    assert!(output.status.success() && said.matches(" 1 passed").count() == ranks, "{said}");
}

#[test]
fn six_ranks_add_up_their_parts_share_the_work_and_notice_one_that_leaves() {
    use maskmul::algebra::{Minus, Plus};
    use maskmul::dist::DistMatrix;

    use crate::maps::{kept, map_of, product};
    as_ranks("six_ranks_add_up", 6, |world| {
        let (engine, shape) = (&crate::support::cpus()[0], (900, 900));
        let parts: Vec<Map> = (0..6).map(|rank| uneven(rank, shape, 80, 2)).collect();
        let mut a = Map::new();
        parts.iter().flatten().for_each(|(at, x)| *a.entry(*at).or_default() += x);
        let x = DistMatrix::from_parts(world, matrix(shape, &parts[world.rank()]), Plus).unwrap();
        assert_eq!((x.entries().unwrap(), x.reduce(Plus, engine).unwrap()), (a.len() as u64, a.values().sum()));
        let result = x.mxm(&x, (Plus, Minus)).mask(x.structure()).eval(engine).unwrap();
        let want = kept(&product(&a, &a), |at, _| a.contains_key(&at));
        assert!(result.gather().unwrap().map(|whole| map_of(&whole)) == (world.rank() == 0).then_some(want));
        let (rows, cols) = result.local().shape();
        assert!((300..600).contains(&rows) && (250..350).contains(&cols), "{result:?}");
        if world.rank() != 4 {
            assert_eq!(x.entries().unwrap_err().to_string(), "rank 4: it left the job before the others");
        }
    });
}

#[test]
fn a_distributed_product_never_narrows_its_right_operand() {
    use maskmul::algebra::{Plus, Semiring, Times};
    use maskmul::dist::DistMatrix;
    use maskmul::{AnyMatrix, Error};

    as_ranks("a_distributed_product_never_narrows", 1, |world| {
        let engine = &crate::support::cpus()[0];
        let spread = |part: AnyMatrix| {
            let plus = maskmul::algebra::Operator::named("plus", part.element_type()).unwrap();
            DistMatrix::from_parts(world, part, plus).unwrap()
        };
        let three = DistMatrix::from_parts(world, Matrix::full((1, 1), 3_i32).unwrap(), Plus).unwrap();
        let two = spread(Matrix::full((1, 1), 2_i8).unwrap().into());
        let half = spread(Matrix::full((1, 1), 0.5_f64).unwrap().into());
        assert_eq!(three.mxm(&two, (Plus, Times)).reduce(Plus, engine).unwrap(), 6);
        assert_eq!(three.mxm(&half, Semiring::<f64>::new(Plus, Times)).reduce(Plus, engine).unwrap(), 1.5);
        let narrowing = three.mxm(&half, (Plus, Times));
        assert!(matches!(narrowing.element_type(), Err(Error::Domain(_))));
        assert!(matches!(narrowing.eval(engine), Err(Error::Domain(_))));
    });
}

#[test]
#[ignore = "needs 10 GB of memory"]
fn a_message_can_be_longer_than_two_gigabytes() {
    as_ranks("a_message_can_be_longer", 2, |world| {
        let own: Vec<u64> = (0..if world.rank() == 1 { (1 << 28) + 5 } else { 0 }).collect();
        assert!(world.all_gather(&own).unwrap()[1].iter().copied().eq(0..(1 << 28) + 5));
    });
}
