//! Machines with several GPUs, other drivers and cards, and libraries in other places. The emulator plays them.

use std::path::{Path, PathBuf};
use std::process::Command;

use maskmul::algebra::{Plus, Times};
use maskmul::{Backend, Engine, Error, Layout, Matrix, Method};

use crate::cli::{fail, maskmul, samples, succeed};
use crate::maps::{kept, map_of, matrix, product, uneven};
use crate::support::{is_emulated, skipped};

/// A capability that no real NVRTC knows. A card that has it cannot be served by one that this machine has installed.
const FUTURE: u32 = 990;

/// A folder of emulated libraries, and the environment of a process that sees only those.
pub struct Machine {
    emulator: PathBuf,
    folder: tempfile::TempDir,
    variables: Vec<(&'static str, std::ffi::OsString)>,
}

impl Machine {
    /// A machine that has only the driver, in the folder `driver`. It is `None` without the emulator.
    pub fn new() -> Option<Self> {
        let Some(emulator) = std::env::var_os("MASKMUL_EMULATOR") else {
            skipped("other drivers, cards and libraries: they need the emulator");
            return None;
        };
        let mut machine = Self { emulator: emulator.into(), folder: samples(), variables: Vec::new() };
        machine.copy("libcuda.so.1", "driver/libcuda.so.1");
        machine.search(&["driver"]);
        Some(machine)
    }

    /// The same with a card of the capability `FUTURE`, and a driver of this version.
    fn with_driver(version: &str) -> Option<Self> {
        let mut machine = Self::new()?;
        machine.set("MASKMUL_EMULATOR_DRIVER", version);
        machine.set("MASKMUL_EMULATOR_CAPABILITY", FUTURE.to_string());
        Some(machine)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn copy(&self, library: &str, name: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::copy(self.emulator.join(library), self.path(name)).unwrap();
    }

    /// Installs NVRTC `major`.99, which knows the cards up to `newest_capability`.
    pub fn add_nvrtc(&self, folder: &str, major: u32, newest_capability: u32) {
        let builtins = format!("libnvrtc-builtins.so.{major}.99");
        self.copy("libnvrtc.so.13", &format!("{folder}/libnvrtc.so.{major}"));
        self.copy(&builtins, &format!("{folder}/{builtins}"));
        std::fs::write(self.path(folder).join("version"), format!("{major} 99 {newest_capability}")).unwrap();
    }

    fn set(&mut self, variable: &'static str, value: impl Into<std::ffi::OsString>) {
        self.variables.push((variable, value.into()));
    }

    /// Makes these folders the whole of `LD_LIBRARY_PATH`.
    pub fn search(&mut self, folders: &[&str]) {
        let list = std::env::join_paths(folders.iter().map(|folder| self.path(folder))).unwrap();
        self.set("LD_LIBRARY_PATH", list);
    }

    /// Makes a command run on this machine.
    pub fn run<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command.envs(self.variables.iter().cloned())
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = maskmul(self.folder.path(), arguments);
        self.run(command.env("MASKMUL_CACHE_DIR", self.path("cache")));
        command
    }

    /// Checks that `devices` runs a kernel, with the NVRTC in this folder.
    fn assert_compiles_with(&self, folder: &str) {
        let (report, burble) = succeed(&mut self.command("devices --burble"));
        assert_eq!(report["gpu_usable"], true, "{report}");
        assert!(burble.contains(&format!("{}/libnvrtc.so.", self.path(folder).display())), "{burble}");
    }

    /// Checks that `devices` finds the GPU unusable, and returns its reason.
    fn complaint(&self) -> String {
        let report = succeed(&mut self.command("devices")).0;
        assert_eq!(report["gpu_usable"], false, "{report}");
        report["gpu"].as_str().unwrap().into()
    }
}

fn engine_on(number: usize) -> maskmul::Result<Engine> {
    Engine::builder().backend(Backend::Gpu).gpu(number).build()
}

#[test]
fn each_gpu_computes_in_its_own_memory_and_refuses_the_others() {
    if !is_emulated() {
        return skipped("two GPUs: they need the emulator");
    }
    let engines = [engine_on(0).unwrap(), engine_on(1).unwrap()];
    let entries = uneven(3, (60, 60), 50, 2);
    let want = kept(&product(&entries, &entries), |at, _| entries.contains_key(&at));
    for (number, engine) in engines.iter().enumerate() {
        let a = matrix((60, 60), &entries);
        let square = a.mxm(&a, (Plus, maskmul::algebra::Minus)).mask(a.structure()).method(Method::Dot);
        assert_eq!(engine.gpu().unwrap().number, number);
        assert_eq!(map_of(&square.eval(engine).unwrap()), want);
        let refusal = square.eval(&engines[1 - number]).unwrap_err();
        assert!(matches!(refusal, Error::OnAnotherGpu { matrix, .. } if matrix == number), "{refusal}");

        let dense = Matrix::from_dense((2, 2), Layout::ByRow, vec![1.0, 2.0, 3.0, 4.0]).unwrap();
        assert_eq!(dense.mxm(&dense, (Plus, Times)).eval(engine).unwrap().get(1, 1).unwrap(), Some(22.0));
    }
}

#[test]
fn a_gpu_that_is_not_there_is_an_error_unless_gpus_are_taken_in_turn() {
    if !is_emulated() {
        return skipped("two GPUs: they need the emulator");
    }
    for backend in [Backend::Gpu, Backend::Auto] {
        let refusal = Engine::builder().backend(backend).gpu(7).build().unwrap_err();
        assert!(matches!(refusal, Error::NoSuchGpu { number: 7, count: 2 }), "{refusal}");
    }
    assert_eq!(Engine::builder().gpu_in_turn(7).build().unwrap().gpu().unwrap().number, 1);
}

#[test]
fn the_first_nvrtc_that_suits_the_driver_and_the_card_is_taken() {
    let Some(mut machine) = Machine::with_driver("12040") else { return };
    machine.add_nvrtc("thirteen", 13, FUTURE);
    machine.add_nvrtc("old", 12, 90);
    machine.add_nvrtc("twelve", 12, FUTURE);
    machine.search(&["driver", "thirteen", "old", "twelve"]);
    machine.assert_compiles_with("twelve");

    machine.set("MASKMUL_EMULATOR_DRIVER", "13000");
    machine.assert_compiles_with("thirteen");
    machine.search(&["driver", "twelve", "thirteen"]);
    machine.assert_compiles_with("twelve");
}

#[test]
fn nvrtc_is_found_with_its_builtins_where_pip_conda_and_the_toolkit_put_it() {
    let places = [
        ("CUDA_HOME", "lib64", 13),
        ("CONDA_PREFIX", "lib", 12),
        ("VIRTUAL_ENV", "lib/python3.12/site-packages/nvidia/cu13/lib", 13),
        ("HOME", ".local/lib/python3.9/site-packages/nvidia/cuda_nvrtc/lib", 12),
    ];
    for (variable, below, major) in places {
        let Some(mut machine) = Machine::with_driver("13000") else { return };
        let folder = format!("root/{below}");
        machine.add_nvrtc(&folder, major, FUTURE);
        machine.set(variable, machine.path("root"));
        machine.assert_compiles_with(&folder);
    }
}

#[test]
fn a_program_can_add_a_folder_to_the_search() {
    const NAME: &str = "machines::a_program_can_add_a_folder_to_the_search";
    if let Some(folder) = std::env::var_os("MASKMUL_TEST_FOLDER") {
        assert!(matches!(engine_on(0), Err(Error::NoGpu(_))));
        maskmul::add_library_folder(Path::new(&folder));
        engine_on(0).unwrap().test_gpu().unwrap();
        return assert_eq!(Engine::compiler_version().unwrap(), (12, 99));
    }
    let Some(mut machine) = Machine::with_driver("12040") else { return };
    machine.add_nvrtc("packages/nvidia/cuda_nvrtc/lib", 12, FUTURE);
    machine.set("MASKMUL_TEST_FOLDER", machine.path("packages"));
    let output = machine.run(Command::new(std::env::current_exe().unwrap()).arg(NAME)).output().unwrap();
    let said = String::from_utf8_lossy(&output.stdout);
    assert!(said.contains("ok. 1 passed"), "{said}");
}

#[test]
fn devices_says_why_no_kernel_can_run_and_what_to_install() {
    let Some(mut machine) = Machine::with_driver("12040") else { return };
    assert!(machine.complaint().contains("pip install --upgrade nvidia-cuda-nvrtc-cu12"));

    machine.add_nvrtc("thirteen", 13, FUTURE);
    machine.add_nvrtc("old", 12, 90);
    machine.search(&["driver", "thirteen", "old"]);
    let complaint = machine.complaint();
    assert!(complaint.contains("thirteen/libnvrtc.so.13 is version 13.99, and the driver is for CUDA 12.4"));
    assert!(complaint.contains("old/libnvrtc.so.12 is version 12.99, which cannot compile for sm_990"));
    assert!(fail(&mut machine.command("triangles friends.txt --backend gpu")).1.contains(&complaint));

    machine.set("MASKMUL_EMULATOR_DRIVER", "13000");
    machine.set("MASKMUL_EMULATOR_FAIL", "launch:1");
    assert!(machine.complaint().contains("CUDA_ERROR_LAUNCH_FAILED"));

    std::fs::remove_file(machine.path("thirteen/libnvrtc-builtins.so.13.99")).unwrap();
    let complaint = machine.complaint();
    assert!(complaint.contains("has no libnvrtc-builtins.so.13.99 beside it"), "{complaint}");
    assert!(complaint.contains("nvidia-cuda-nvrtc<14"), "{complaint}");

    machine.set("MASKMUL_EMULATOR_DRIVER", "11080");
    assert!(machine.complaint().contains("the NVIDIA driver is for CUDA 11.8"));
}

#[test]
fn a_stub_of_the_driver_is_passed_over_and_cublas_is_found_in_a_wheel() {
    let Some(mut machine) = Machine::new() else { return };
    machine.copy("stubs/libcuda.so.1", "stubs/libcuda.so");
    machine.copy("stubs/libcuda.so.1", "stubs/libcuda.so.1");
    machine.add_nvrtc("nvrtc", 13, 120);
    machine.search(&["stubs", "driver", "nvrtc"]);
    for library in ["libcublas.so.13", "libcublasLt.so.13"] {
        machine.copy(library, &format!("packages/nvidia/cu13/lib/{library}"));
    }
    machine.set("PYTHONPATH", machine.path("packages"));
    let text = "%%MatrixMarket matrix array real general\n2 2\n1\n2\n3\n4\n";
    std::fs::write(machine.path("full.mtx"), text).unwrap();
    let (report, burble) = succeed(&mut machine.command("mxm full.mtx full.mtx --backend gpu --burble"));
    assert_eq!(report["sum"], 54.0);
    assert!(burble.contains("gemm, by cuBLAS"), "{burble}");
}

#[test]
fn a_card_without_memory_pools_works() {
    if !is_emulated() {
        return skipped("a card without memory pools: it needs the emulator");
    }
    let folder = samples();
    let mut command = maskmul(folder.path(), "triangles friends.txt --backend gpu --repeat 3");
    assert_eq!(succeed(command.env("MASKMUL_EMULATOR_POOLS", "0")).0["triangles"], 5);
}
