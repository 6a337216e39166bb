//! The kernel cache, across processes.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, SystemTime};

use serde_json::Value;

use crate::cli::{maskmul, samples, succeed};
use crate::machines::Machine;
use crate::support::{gpu, is_emulated, skipped};

fn counting(folder: &Path, cache: &str) -> Command {
    let mut command = maskmul(folder, "triangles friends.txt --backend gpu --burble");
    command.env("MASKMUL_CACHE_DIR", cache);
    command
}

/// Counts triangles on the GPU, and returns the report.
fn count(folder: &Path, cache: &str) -> Value {
    report_of(&mut counting(folder, cache))
}

fn report_of(counting: &mut Command) -> Value {
    let report = succeed(counting).0;
    assert_eq!(report["triangles"], 5);
    report
}

/// How many kernels a command says that it "compiled", or "loaded" from the cache.
fn kernels(report: &Value, how: &str) -> usize {
    report["burble"]["decisions"].as_array().unwrap().iter().filter(|decision| decision["topic"] == how).count()
}

#[test]
fn a_second_process_compiles_only_what_was_damaged() {
    let Some(_) = gpu() else { return };
    let folder = samples();
    // One thread compiles nothing ahead, so every entry is one that the command needs.
    let compiled = || kernels(&report_of(counting(folder.path(), "cache").args(["--threads", "1"])), "compiled");
    let first = compiled();
    assert_eq!((first >= 4, compiled()), (true, 0));

    let entries: Vec<_> = folder.path().join("cache").read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    let mut flipped = std::fs::read(&entries[0]).unwrap();
    flipped[100] ^= 1;
    std::fs::write(&entries[0], flipped).unwrap();
    std::fs::write(&entries[1], "").unwrap();
    std::fs::copy(&entries[3], &entries[2]).unwrap();
    assert_eq!((compiled(), compiled()), (3, 0));

    std::fs::write(folder.path().join("cache/notes.maskmul"), "mine").unwrap();
    let cache = |action| succeed(maskmul(folder.path(), action).env("MASKMUL_CACHE_DIR", "cache")).0;
    assert_eq!([&cache("cache list")["count"], &cache("cache clear")["removed"]], [first; 2]);
    assert_eq!(folder.path().join("cache").read_dir().unwrap().count(), 1);
}

#[test]
fn a_folder_that_cannot_be_written_costs_one_warning() {
    let Some(_) = gpu() else { return };
    assert_eq!(
        succeed(&mut counting(samples().path(), "friends.txt/cache"))
            .1
            .matches("warning: compiled kernels cannot be kept")
            .count(),
        1
    );
}

#[test]
fn processes_can_race_on_an_empty_folder() {
    let Some(_) = gpu() else { return };
    let folder = samples();
    std::thread::scope(|scope| (0..16).for_each(|_| _ = scope.spawn(|| count(folder.path(), "cache"))));
    assert_eq!(kernels(&count(folder.path(), "cache"), "compiled"), 0);
}

#[test]
fn a_full_cache_drops_the_entries_used_longest_ago_and_nothing_else() {
    let Some(_) = gpu() else { return };
    let folder = samples();
    let names = [format!("old-{:032}.maskmul", 1), format!("other-{:032}.maskmul", 2), "mine.bin".into()];
    let paths = names.map(|name| folder.path().join(name));
    for (path, age) in paths.iter().zip([2000, 1000, 3000]) {
        let file = std::fs::File::create(path).unwrap();
        file.set_len(300 << 20).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(age)).unwrap();
    }
    count(folder.path(), ".");
    assert_eq!(paths.map(|path| path.exists()), [false, true, true]);
    assert_eq!(kernels(&count(folder.path(), "."), "compiled"), 0);
}

#[test]
fn a_warmed_cache_leaves_nothing_to_compile() {
    let Some(_) = gpu() else { return };
    let folder = samples();
    let run =
        |arguments| succeed(maskmul(folder.path(), arguments).env("MASKMUL_CACHE_DIR", "cache").env_remove("HOME"));
    assert!(run("cache warm --semiring plus_times --type f64").0["compiled"].as_u64() > Some(5));
    let (result, said) =
        run("mxm roads.mtx roads.mtx --mask roads.mtx --structural --method dot --backend gpu --burble");
    assert!(result["entries"] == 3 && kernels(&result, "compiled") == 0 && !said.contains("warning"), "{said}");
}

#[test]
fn a_process_killed_as_it_writes_leaves_nothing_and_another_nvrtc_reuses_nothing() {
    if !is_emulated() {
        return skipped("a killed process and a changed NVRTC: they need the emulator");
    }
    let folder = samples();
    let killed = counting(folder.path(), "cache").env("MASKMUL_EMULATOR_KILL", "").args(["--threads", "1"]).output();
    assert_eq!((killed.unwrap().status.code(), folder.path().join("cache").read_dir().unwrap().count()), (None, 0));
    assert_eq!(kernels(&count(folder.path(), "cache"), "loaded"), 0);
    let mut machine = Machine::new().unwrap();
    machine.add_nvrtc("other", 12, 120);
    machine.search(&["driver", "other"]);
    let other = report_of(machine.run(&mut counting(folder.path(), "cache")));
    assert!(kernels(&other, "compiled") > 0 && kernels(&other, "loaded") == 0, "{other}");
}

#[test]
fn an_operator_with_another_body_under_the_same_name_has_its_own_kernel() {
    use maskmul::algebra::{BinaryOp, Value};
    let Some(engine) = gpu() else { return };
    let a = maskmul::Vector::from_dense(vec![1_i16, 2]).unwrap();
    macro_rules! results {
        ($($body:ident)*) => {[$({
            #[derive(Default)]
            struct Mine;
            impl BinaryOp<i16> for Mine {
                fn apply<V: Value<Elem = i16>>(x: V, y: V) -> V {
                    x.$body(y)
                }
            }
            a.intersection(&a, Mine).eval(engine).unwrap().get(0).unwrap()
        }),*]};
    }
    assert_eq!(results!(plus minus), [Some(2), Some(0)]);
}

#[test]
fn one_missing_kernel_has_all_those_of_an_algorithm_compiled() {
    let Some(_) = gpu() else { return };
    if std::thread::available_parallelism().is_ok_and(|cores| cores.get() == 1) {
        return skipped("compiling ahead: it needs two cores");
    }
    let report = count(samples().path(), "cache");
    assert_eq!(kernels(&report, "missing kernel"), 1, "{report}");
    assert!(kernels(&report, "compiled") >= 4, "{report}");
}

#[test]
fn auto_compiles_nothing_for_a_middling_job_but_uses_kernels_that_were_warmed_for_it() -> maskmul::Result<()> {
    use maskmul::algebra::Abs;
    use maskmul::{Backend, Engine, KernelCache, Vector};
    let Some(_) = gpu() else { return Ok(()) };
    let folder = tempfile::tempdir().unwrap();
    let cache = KernelCache::new(Some(folder.path().into()));
    let auto = Engine::builder().threads(1).cache_dir(folder.path()).build()?;
    let architecture = auto.gpu()?.architecture();
    let v = Vector::from_dense(Vec::from_iter(-50_000..50_000))?;
    let run = || Ok::<_, maskmul::Error>((v.apply(Abs).eval(&auto)?.get(0)?, auto.last_backend()));

    assert_eq!((run()?, cache.list()?.len()), ((Some(50_000), Backend::Cpu), 0));
    assert!(cache.warm_for(&architecture, |engine| v.miniature()?.apply(Abs).eval(engine).map(drop))? > 0);
    assert_eq!(run()?, (Some(50_000), Backend::Gpu));
    Ok(())
}

#[test]
fn auto_compiles_once_a_missing_kernel_has_twice_made_it_start_the_gpu_in_vain() -> maskmul::Result<()> {
    use maskmul::algebra::Abs;
    use maskmul::{Backend, Engine, Vector};
    let Some(_) = gpu() else { return Ok(()) };
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(format!("other-{:032}.maskmul", 1)), "").unwrap();
    // The estimate for so many entries pays for the start and not for compiling. They are iso, so they cost nothing.
    let v = Vector::full(100_000_000, 1_i8)?;
    let small = Vector::from_dense(vec![-1_i8, 2])?;
    let sum = v.apply(Abs).extract(0..2).union(small.apply(Abs), maskmul::algebra::Plus);
    for wanted in [Backend::Cpu, Backend::Gpu, Backend::Gpu] {
        let auto = Engine::builder().threads(1).cache_dir(folder.path()).build()?;
        let (result, said) = crate::support::with_burble(|| sum.eval(&auto));
        assert_eq!((result?.to_dense(0)?, auto.last_backend()), (vec![2, 3], wanted), "{said}");
    }
    Ok(())
}
