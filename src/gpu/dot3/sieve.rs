//! Drops the entries of the mask whose dot products are sure to be empty, if nearly all are. `dot3/sieve.cu` describes
//! the method, which tests a Bloom filter, or *signature*, of each vector of B.

use super::choice::Operands;
use super::parameters::OperandParam;
use super::workspace::offsets_of;
use crate::algebra::{Scalar, Type};
use crate::device::{Needs, Ptr, PtrMut, Source, parameters, template};
use crate::gpu::common::{
    Compaction, PatternKernels, PatternParam, TiledPattern, WARP, bit_words, keep_marked, offset_prelude, tile_blocks,
};
use crate::kernel::Dot3;
use crate::storage::{Compressed, Pattern, Values};
use crate::{Result, burble};

const SIGNATURE_WORDS: usize = 32;
const SIGNING_LANES: usize = 4;
const SIEVE_SAMPLES: usize = 256;
/// The sieve is used only if it would drop at least this many of the sampled entries. It costs about half as much as a
/// dot product for each entry, and the entries that pass cost more than before, since fewer share each vector of A.
const MIN_SAVED_SAMPLES: u32 = 208;
/// A mask with fewer entries for each multiprocessor is not worth the sieve's launches and round trips.
const MIN_ENTRIES_PER_MULTIPROCESSOR: usize = 1 << 14;
/// The entries that must share a signature on average, to pay for its time and its memory.
const MIN_ENTRIES_PER_SIGNATURE: usize = 12;

parameters! {
    struct SampleSieve<'a> for sample_sieve {
        mask: PatternParam<'a>,
        a: OperandParam<'a>,
        b: OperandParam<'a>,
        saved: PtrMut<'a, u32>,
    }

    struct SignVectors<'a> for sign_vectors { b: OperandParam<'a>, width: usize, signatures: PtrMut<'a, u32> }

    struct Sieve<'a> for sieve {
        mask: PatternParam<'a>,
        a: OperandParam<'a>,
        signatures: Ptr<'a, u32>,
        passed: PtrMut<'a, u32>,
    }
}

template! {
    static SIEVE = "dot3/sieve.cu",
    kernels: [SampleSieve, SignVectors, Sieve],
    constants: [SIGNATURE_WORDS, SIGNING_LANES, SIEVE_SAMPLES],
}

fn source(offset: Type) -> Source {
    SIEVE.with(offset_prelude(offset).flag("Irregular", true))
}

/// The kernels that the sieve may load. Its own module is always needed, for the sample. The compaction is needed only
/// if the sample says that sieving pays.
pub(super) fn needs(offset: Type) -> Needs {
    Needs { possible: vec![Compaction::copying(offset, None).source], ..vec![source(offset)].into() }
}

/// True if the vectors of the mask and the operands are of a length that the sieve suits.
pub(super) fn suits(job: &Dot3) -> bool {
    let shares_signatures = job.dots.mask.nnz() / job.dots.mask_width >= MIN_ENTRIES_PER_SIGNATURE;
    shares_signatures && Operands::of(job).suit_shared_vectors()
}

/// Sieves the job's mask if that pays, and cuts the mask into the tiles of entries that warps take.
pub(super) fn tile_thinned(kernels: &PatternKernels<'_>, job: &mut Dot3) -> Result<TiledPattern> {
    let tiled = kernels.tile(&job.dots.mask)?;
    let Some(thinned) = thinned_mask(kernels, job, &tiled)? else { return Ok(tiled) };
    job.dots.mask = thinned;
    kernels.tile(&job.dots.mask)
}

/// The job's mask without most of the entries whose dot product is empty, if a sample says that finding them pays.
fn thinned_mask(kernels: &PatternKernels<'_>, job: &Dot3, tiled: &TiledPattern) -> Result<Option<Pattern>> {
    let device = kernels.device;
    let dots = &job.dots;
    let nnz = dots.mask.nnz();
    if nnz < MIN_ENTRIES_PER_MULTIPROCESSOR * device.info().multiprocessors as usize || !suits(job) {
        return Ok(None);
    }
    let module = device.module(source(kernels.offset))?;
    let a_offsets = offsets_of(device, &dots.a, kernels.offset)?;
    let b_offsets = offsets_of(device, &dots.b, kernels.offset)?;
    let a = OperandParam::pattern(device, &dots.a, a_offsets.as_ref())?;
    let b = OperandParam::pattern(device, &dots.b, b_offsets.as_ref())?;
    let mask = tiled.param(device)?;

    let saved = device.zeroed_scratch(1)?;
    let launch = module.launch(SampleSieve { mask, a, b, saved: saved.ptr_mut() });
    device.run(launch.threads(SIEVE_SAMPLES * WARP).label("sample for the sieve", SIEVE_SAMPLES, "entries"))?;
    if saved.read_first(device)? < MIN_SAVED_SAMPLES {
        return Ok(None);
    }
    burble::say!("sieve", "used", "most dot products look empty, so a sieve drops their mask entries first");

    let width = dots.mask_width;
    let signatures = device.scratch(width * SIGNATURE_WORDS)?;
    let launch = module.launch(SignVectors { b, width, signatures: signatures.ptr_mut() });
    device.run(launch.threads(width * SIGNING_LANES).label("sign", width, "vectors"))?;
    let passed = device.scratch(bit_words(nnz))?;
    let launch = module.launch(Sieve { mask, a, signatures: signatures.ptr(), passed: passed.ptr_mut() });
    device.run(launch.blocks(tile_blocks(nnz)).label("sieve", nnz, "entries"))?;
    let whole = Compressed { width, pattern: dots.mask.clone(), values: Values::Iso(Scalar::TRUE) };
    Ok(Some(keep_marked(kernels, &whole, passed.ptr())?.pattern))
}
