//! NVRTC: CUDA text in, CUBIN out. It needs no GPU.
#![allow(unsafe_code)]

use std::ffi::{CString, c_char};
use std::sync::OnceLock;

use cudarc::nvrtc::sys::{self, nvrtcResult::NVRTC_SUCCESS};

use super::source::{HEADERS, Source};
use crate::{Error, Result};

const INSTALL: &str = "install CUDA 12 or 13, or run `pip install nvidia-cuda-nvrtc` and put the folder that holds \
                       its libnvrtc on LD_LIBRARY_PATH";

/// NVRTC's major and minor version, or why it cannot be used.
pub(crate) fn compiler_version() -> Result<(i32, i32)> {
    static VERSION: OnceLock<Option<(i32, i32)>> = OnceLock::new();
    let version = VERSION.get_or_init(|| {
        let (mut major, mut minor) = (0, 0);
        // SAFETY: the call is made only if the library loads, and it writes two integers.
        unsafe { sys::is_culib_present() && sys::nvrtcVersion(&mut major, &mut minor) == NVRTC_SUCCESS }
            .then_some((major, minor))
    });
    match *version {
        Some(version @ (12.., _)) => Ok(version),
        Some((major, minor)) => Err(Error::NoGpu(format!("NVRTC {major}.{minor} is too old; {INSTALL}"))),
        None => Err(Error::NoGpu(format!("the kernel compiler NVRTC (libnvrtc) was not found; {INSTALL}"))),
    }
}

pub(super) fn options(architecture: &str) -> [String; 2] {
    [format!("--gpu-architecture={architecture}"), "--std=c++17".into()]
}

/// Strings as C wants a list of them.
struct CStrings {
    _owners: Vec<CString>,
    pointers: Vec<*const c_char>,
}

impl<Text: Into<Vec<u8>>> FromIterator<Text> for CStrings {
    fn from_iter<Texts: IntoIterator<Item = Text>>(texts: Texts) -> Self {
        let owners: Vec<_> = texts.into_iter().map(|text| CString::new(text).unwrap_or_default()).collect();
        Self { pointers: owners.iter().map(|text| text.as_ptr()).collect(), _owners: owners }
    }
}

pub(super) fn compile(source: &Source, architecture: &str) -> Result<Vec<u8>> {
    compiler_version()?;
    let kernel = source.template.name();
    let main: CStrings = [source.text(), format!("{kernel}.cu")].into_iter().collect();
    let names: CStrings = HEADERS.iter().map(|header| header.0).collect();
    let texts: CStrings = HEADERS.iter().map(|header| header.1).collect();
    let options: CStrings = options(architecture).into_iter().collect();
    let (mut program, mut size) = (std::ptr::null_mut(), 0);
    // SAFETY: the library is loaded, the strings outlive the program, and each output has the size that NVRTC names.
    unsafe {
        let (count, texts, names) = (HEADERS.len() as i32, texts.pointers.as_ptr(), names.pointers.as_ptr());
        let created = sys::nvrtcCreateProgram(&mut program, main.pointers[0], main.pointers[1], count, texts, names);
        if created != NVRTC_SUCCESS {
            return Err(Error::Compile { kernel, log: format!("{created:?}") });
        }
        let status = sys::nvrtcCompileProgram(program, options.pointers.len() as i32, options.pointers.as_ptr());
        let outcome = if status == NVRTC_SUCCESS && sys::nvrtcGetCUBINSize(program, &mut size) == NVRTC_SUCCESS {
            let mut cubin = vec![0_u8; size];
            sys::nvrtcGetCUBIN(program, cubin.as_mut_ptr().cast());
            Ok(cubin)
        } else {
            sys::nvrtcGetProgramLogSize(program, &mut size);
            let mut log = vec![0_u8; size.max(1)];
            sys::nvrtcGetProgramLog(program, log.as_mut_ptr().cast());
            log.pop();
            Err(Error::Compile { kernel, log: format!("{}{status:?}", String::from_utf8_lossy(&log)) })
        };
        sys::nvrtcDestroyProgram(&mut program);
        outcome
    }
}
