//! Which GPU an engine uses, and what the driver says about it.
#![allow(unsafe_code)]

use std::ffi::CStr;

use super::libraries::driver::{Driver, cuda, fetch};
use super::libraries::types;
use crate::{Error, Result};

/// The oldest compute capability that the kernels run on.
pub(crate) const OLDEST_CAPABILITY: u32 = 75;

/// One of the GPUs that `CUDA_VISIBLE_DEVICES` allows.
#[derive(Clone, Copy, Debug)]
pub(crate) enum GpuChoice {
    /// The one of this number, from 0.
    Numbered(usize),
    /// The same, but past the last GPU the count starts again.
    InTurn(usize),
}

impl Default for GpuChoice {
    fn default() -> Self {
        Self::Numbered(0)
    }
}

impl GpuChoice {
    /// Fails if the machine has GPUs, but not this one. It starts the driver only if that is possible.
    pub(crate) fn check(self) -> Result<()> {
        if let Self::Numbered(1..) = self
            && let Ok(driver) = Driver::get()
        {
            self.number_among(driver.gpu_count)?;
        }
        Ok(())
    }

    fn number_among(self, count: usize) -> Result<usize> {
        match self {
            Self::Numbered(number) if number < count => Ok(number),
            Self::Numbered(number) => Err(Error::NoSuchGpu { number, count }),
            Self::InTurn(turn) => Ok(turn % count),
        }
    }
}

/// What the driver says about a GPU.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GpuInfo {
    /// Its number among the visible GPUs, from 0.
    pub number: usize,
    /// The product name.
    pub name: String,
    /// Compute capability, major and minor.
    pub capability: (u32, u32),
    /// Streaming multiprocessors.
    pub multiprocessors: u32,
    /// Device memory in bytes.
    pub memory: u64,
    /// Whether memory can be allocated and freed in stream order. On many virtual GPUs it cannot.
    pub(super) has_memory_pools: bool,
    pub(super) handle: types::CUdevice,
}

impl GpuInfo {
    /// Describes a GPU, and fails if the kernels cannot run on it.
    pub(super) fn of(choice: GpuChoice) -> Result<Self> {
        const ACTION: &str = "describe itself";
        let number = choice.number_among(Driver::get()?.gpu_count)?;
        // SAFETY: each call gets a place of the type and the size that it writes. The name's last byte stays zero.
        let info = unsafe {
            let handle = fetch(ACTION, |device| cuda().cuDeviceGet(device, number as i32))?;
            let attribute = |which| fetch(ACTION, |value| cuda().cuDeviceGetAttribute(value, which, handle));
            let major = attribute(types::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
            let minor = attribute(types::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
            let mut name = [0; 256];
            cuda().cuDeviceGetName(name.as_mut_ptr(), 255, handle).check(ACTION)?;
            Self {
                number,
                name: CStr::from_ptr(name.as_ptr()).to_string_lossy().into_owned(),
                capability: (major as u32, minor as u32),
                multiprocessors: attribute(types::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as u32,
                memory: fetch(ACTION, |bytes| cuda().cuDeviceTotalMem_v2(bytes, handle))? as u64,
                has_memory_pools: attribute(types::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? != 0,
                handle,
            }
        };
        if info.capability_number() < OLDEST_CAPABILITY {
            let need = format!("the kernels need sm_{OLDEST_CAPABILITY} or later");
            return Err(Error::NoGpu(format!("{} is {}, and {need}", info.name, info.architecture())));
        }
        Ok(info)
    }

    /// The compute capability as one number, such as 90.
    pub(crate) fn capability_number(&self) -> u32 {
        10 * self.capability.0 + self.capability.1
    }

    /// The name that NVRTC knows this GPU by, such as `sm_90`.
    pub fn architecture(&self) -> String {
        format!("sm_{}", self.capability_number())
    }
}
