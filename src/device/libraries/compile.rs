//! One run of NVRTC: CUDA text in, CUBIN out. It needs no GPU.

use std::ffi::{CString, c_char, c_int, c_void};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::exit;
use super::nvrtc::Nvrtc;
use super::types::{NVRTC_ERROR_COMPILATION, NVRTC_SUCCESS, nvrtcProgram};

/// A file of CUDA text.
#[derive(Clone, Copy)]
pub(in crate::device) struct File<'a> {
    pub(in crate::device) name: &'a str,
    pub(in crate::device) text: &'a str,
}

/// Why there is no CUBIN. Each holds a message for the user.
pub(in crate::device) enum Failure {
    /// The text has a mistake.
    Source(String),
    /// The compiler could not do its work, whatever the text.
    Compiler(String),
}

impl Nvrtc {
    /// Compiles `main`, which may include the `headers`, to a CUBIN.
    ///
    /// A thread that nobody joins passes `is_abandoned`. NVRTC gives up once that is set, or the process exits.
    pub(in crate::device) fn compile(
        &self,
        main: File<'_>,
        headers: &[File<'_>],
        options: &[String],
        is_abandoned: Option<&AtomicBool>,
    ) -> Result<Vec<u8>, Failure> {
        let run = || self.run(main, headers, options, is_abandoned);
        let outcome = match is_abandoned {
            Some(_) => exit::unless_exiting(run).unwrap_or(Err(Failure::Compiler("the process is exiting".into()))),
            None => run(),
        };
        exit::register_hook();
        outcome
    }

    fn run(
        &self,
        main: File<'_>,
        headers: &[File<'_>],
        options: &[String],
        is_abandoned: Option<&AtomicBool>,
    ) -> Result<Vec<u8>, Failure> {
        let name = c_string(main.name)?;
        let text = c_string(main.text)?;
        let header_names = CStrings::new(headers.iter().map(|header| header.name))?;
        let header_texts = CStrings::new(headers.iter().map(|header| header.text))?;
        let options = CStrings::new(options.iter().map(String::as_str))?;
        let nvrtc = &self.functions;
        let mut program = std::ptr::null_mut();
        // SAFETY: the strings and the flag outlive the program, which is destroyed here, and each list has the length
        // that is given.
        unsafe {
            let status = nvrtc.nvrtcCreateProgram(
                &mut program,
                text.as_ptr(),
                name.as_ptr(),
                headers.len() as c_int,
                header_texts.pointers.as_ptr(),
                header_names.pointers.as_ptr(),
            );
            if status != NVRTC_SUCCESS {
                return Err(Failure::Compiler(format!("NVRTC error {status}")));
            }
            if let (Some(set_flow_callback), Some(flag)) = (self.set_flow_callback, is_abandoned) {
                set_flow_callback(program, should_give_up, std::ptr::from_ref(flag).cast_mut().cast());
            }
            let status = nvrtc.nvrtcCompileProgram(program, options.pointers.len() as c_int, options.pointers.as_ptr());
            let outcome = match status {
                NVRTC_SUCCESS => Ok(self.cubin(program)),
                NVRTC_ERROR_COMPILATION => Err(Failure::Source(self.log(program))),
                _ => Err(Failure::Compiler(format!("NVRTC error {status}: {}", self.log(program)))),
            };
            nvrtc.nvrtcDestroyProgram(&mut program);
            outcome
        }
    }

    /// # Safety
    /// The program must have been compiled, and not destroyed.
    unsafe fn cubin(&self, program: nvrtcProgram) -> Vec<u8> {
        let mut bytes = 0;
        // SAFETY: the output has the size that NVRTC names.
        unsafe {
            self.functions.nvrtcGetCUBINSize(program, &mut bytes);
            let mut cubin = vec![0_u8; bytes];
            self.functions.nvrtcGetCUBIN(program, cubin.as_mut_ptr().cast());
            cubin
        }
    }

    /// # Safety
    /// The program must not have been destroyed.
    unsafe fn log(&self, program: nvrtcProgram) -> String {
        let mut bytes = 0;
        // SAFETY: the output has the size that NVRTC names.
        unsafe {
            self.functions.nvrtcGetProgramLogSize(program, &mut bytes);
            let mut log = vec![0_u8; bytes.max(1)];
            self.functions.nvrtcGetProgramLog(program, log.as_mut_ptr().cast());
            String::from_utf8_lossy(&log).trim_end_matches(['\0', '\n']).into()
        }
    }
}

/// NVRTC calls this between its steps.
extern "C" fn should_give_up(is_abandoned: *mut c_void, _reserved: *mut c_void) -> c_int {
    exit::register_hook();
    // SAFETY: `Nvrtc::run` passes a flag that outlives the compilation.
    let is_abandoned = unsafe { &*is_abandoned.cast::<AtomicBool>() };
    c_int::from(is_abandoned.load(Relaxed) || exit::is_exiting())
}

fn c_string(text: &str) -> Result<CString, Failure> {
    CString::new(text).map_err(|_| Failure::Source("the CUDA text holds a NUL character".into()))
}

/// Strings as C takes a list of them.
struct CStrings {
    pointers: Vec<*const c_char>,
    _owners: Vec<CString>,
}

impl CStrings {
    fn new<'a>(texts: impl Iterator<Item = &'a str>) -> Result<Self, Failure> {
        let owners = texts.map(c_string).collect::<Result<Vec<_>, _>>()?;
        let pointers = owners.iter().map(|text| text.as_ptr()).collect();
        Ok(Self { pointers, _owners: owners })
    }
}
