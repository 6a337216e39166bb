//! NVRTC's functions, and how an NVRTC that suits the driver and the GPU is found.

use std::ffi::{c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use libloading::Library;

use super::compile::{Failure, File};
use super::search::{self, LOADER_PATH};
use super::types::nvrtcProgram;
use super::{MAJOR_VERSIONS, Version, function_table, open};
use crate::host::lock;
use crate::{Error, Result};

function_table! {
    /// NVRTC's functions.
    struct Functions -> u32 {
        fn nvrtcVersion(major: *mut c_int, minor: *mut c_int);
        fn nvrtcGetNumSupportedArchs(count: *mut c_int);
        fn nvrtcGetSupportedArchs(capabilities: *mut c_int);
        fn nvrtcCreateProgram(
            program: *mut nvrtcProgram, text: *const c_char, name: *const c_char, header_count: c_int,
            header_texts: *const *const c_char, header_names: *const *const c_char,
        );
        fn nvrtcCompileProgram(program: nvrtcProgram, option_count: c_int, options: *const *const c_char);
        fn nvrtcGetCUBINSize(program: nvrtcProgram, bytes: *mut usize);
        fn nvrtcGetCUBIN(program: nvrtcProgram, cubin: *mut c_char);
        fn nvrtcGetProgramLogSize(program: nvrtcProgram, bytes: *mut usize);
        fn nvrtcGetProgramLog(program: nvrtcProgram, log: *mut c_char);
        fn nvrtcDestroyProgram(program: *mut nvrtcProgram);
    }
}

/// `nvrtcSetFlowCallback`: NVRTC calls the function with the pointer between its steps, and gives up if it returns 1.
type SetFlowCallback =
    unsafe extern "C" fn(nvrtcProgram, extern "C" fn(*mut c_void, *mut c_void) -> c_int, *mut c_void) -> u32;

/// What a compiler must suit.
#[derive(Clone, Copy, Default, PartialEq)]
pub(in crate::device) struct Needs {
    /// A driver loads the CUBINs of every NVRTC of its own major version or an earlier one.
    pub(in crate::device) driver: Option<Version>,
    /// The compute capability to compile for, such as 90.
    pub(in crate::device) capability: Option<u32>,
}

/// A loaded NVRTC.
pub(in crate::device) struct Nvrtc {
    pub(super) functions: Functions,
    /// NVRTC has it from version 12.8 on.
    pub(super) set_flow_callback: Option<SetFlowCallback>,
    pub(in crate::device) version: Version,
    pub(in crate::device) path: PathBuf,
    /// NVRTC asks the loader for this library by name, which finds the one beside it only if it is loaded already.
    _builtins: Option<Library>,
}

impl Nvrtc {
    /// The first NVRTC in the order of the search that meets the needs. The error says what was found instead.
    pub(in crate::device) fn find(needs: Needs) -> Result<&'static Self> {
        static FOUND: Mutex<Vec<(Needs, &'static Nvrtc)>> = Mutex::new(Vec::new());
        let mut found = lock(&FOUND);
        if let Some((_, nvrtc)) = found.iter().find(|(earlier, _)| *earlier == needs) {
            return Ok(nvrtc);
        }
        let mut rejections = Vec::new();
        for path in search::candidates(&MAJOR_VERSIONS.map(library_name)) {
            let outcome = match open(&path) {
                Ok(library) => Self::examine(library, &path, needs),
                // It is no news that the system's own search finds nothing.
                Err(_) if path.parent() == Some(Path::new("")) => continue,
                Err(cause) => Err(format!("cannot be loaded ({cause})")),
            };
            match outcome {
                Ok(nvrtc) => {
                    let nvrtc = Box::leak(Box::new(nvrtc));
                    found.push((needs, nvrtc));
                    return Ok(nvrtc);
                }
                Err(reason) if rejections.iter().any(|earlier: &String| earlier.ends_with(&reason)) => {}
                Err(reason) => rejections.push(format!("{} {reason}", path.display())),
            }
        }
        let outcome = match rejections.is_empty() {
            true => "the kernel compiler NVRTC was not found".into(),
            false => format!("no NVRTC suits this machine: {}", rejections.join("; ")),
        };
        Err(Error::NoGpu(format!("{outcome}; {}", advice(needs))))
    }

    /// Takes a library as the compiler, or says why it does not suit.
    fn examine(library: Library, path: &Path, needs: Needs) -> Result<Self, String> {
        // SAFETY: the function has this signature wherever it is exported, and `functions` keeps the library loaded.
        let set_flow_callback = unsafe { library.get("nvrtcSetFlowCallback") }.ok().map(|symbol| *symbol);
        let functions = Functions::resolve(library).map_err(|cause| format!("is not NVRTC ({cause})"))?;
        let mut version = Version { major: 0, minor: 0 };
        // SAFETY: the call writes two integers.
        unsafe { functions.nvrtcVersion(&mut version.major, &mut version.minor) };
        if let Some(driver) = needs.driver.filter(|driver| driver.major < version.major) {
            return Err(format!("is version {version}, and the driver is for CUDA {driver}"));
        }
        if let Some(capability) = needs.capability
            && !capabilities(&functions).contains(&(capability as c_int))
        {
            return Err(format!("is version {version}, which cannot compile for sm_{capability}"));
        }
        let builtins_name = builtins_name(version);
        let builtins = open(&path.with_file_name(&builtins_name)).ok();
        let has_builtins = builtins.is_some();
        let nvrtc = Self { functions, set_flow_callback, version, path: path.into(), _builtins: builtins };
        // NVRTC may still find its builtins elsewhere, which only a trial shows.
        let trial = File { name: "trial.cu", text: "" };
        if !has_builtins && matches!(nvrtc.compile(trial, &[], &[], None), Err(Failure::Compiler(_))) {
            return Err(format!("has no {builtins_name} beside it"));
        }
        Ok(nvrtc)
    }
}

fn library_name(major: i32) -> String {
    if cfg!(windows) { format!("nvrtc64_{major}0_0.dll") } else { format!("libnvrtc.so.{major}") }
}

fn builtins_name(Version { major, minor }: Version) -> String {
    match cfg!(windows) {
        true => format!("nvrtc-builtins64_{major}{minor}.dll"),
        false => format!("libnvrtc-builtins.so.{major}.{minor}"),
    }
}

/// The compute capabilities that an NVRTC compiles for.
fn capabilities(functions: &Functions) -> Vec<c_int> {
    let mut count = 0;
    // SAFETY: the list has the length that NVRTC names.
    unsafe {
        functions.nvrtcGetNumSupportedArchs(&mut count);
        let mut capabilities = vec![0; count as usize];
        functions.nvrtcGetSupportedArchs(capabilities.as_mut_ptr());
        capabilities
    }
}

/// How to install an NVRTC that meets the needs.
fn advice(needs: Needs) -> String {
    let install = match needs.driver {
        Some(Version { major: 12, .. }) => "run `pip install --upgrade nvidia-cuda-nvrtc-cu12` or install CUDA 12",
        Some(_) => "run `pip install --upgrade \"nvidia-cuda-nvrtc<14\"` or install CUDA 13",
        None => "run `pip install --upgrade nvidia-cuda-nvrtc-cu12`, which suits drivers for CUDA 12 and 13",
    };
    format!("{install}. It is looked for in {LOADER_PATH}, the system's folders, CUDA_HOME, and pip's and conda's")
}
