//! Label propagation. The vertices with many voters are cut into parts once, and a round is then up to three kernels.

use bytemuck::{Pod, Zeroable};

use super::common::{PatternParam, Pointers, offset_prelude, with_offsets};
use super::convert::concatenate;
use crate::Result;
use crate::algebra::Type;
use crate::device::{Device, Ptr, PtrMut, Source, Untyped, parameters, template};
use crate::kernel::{Part, Vote};
use crate::storage::Array;

/// A vertex with more than `WARP_VOTERS` voters is cut into parts of up to `PART_VOTERS`.
const WARP_VOTERS: usize = 256;
const PART_VOTERS: usize = 2048;
/// The size of `Part` in the template, in words of 8 bytes.
const PART_WORDS: usize = 2;

parameters! {
    struct Graph<'a> { edges: PatternParam<'a>, transposed: PatternParam<'a> }

    struct Round<'a> {
        graph: Graph<'a>,
        latest: Ptr<'a, u32>,
        earlier: PtrMut<'a, u32>,
        last_change: PtrMut<'a, u64>,
        number: u64,
    }

    #[derive(Pod, Zeroable)]
    struct Totals { parts: u64, hub_words: u64 }

    struct ListParts<'a> for list_parts { graph: Graph<'a>, parts: PtrMut<'a, Untyped>, totals: PtrMut<'a, Totals> }

    struct CountVertices<'a> for count_vertices { round: Round<'a> }

    struct CountParts<'a> for count_parts { round: Round<'a>, parts: Ptr<'a, Untyped>, hub_words: PtrMut<'a, u64> }

    struct ElectHubs<'a> for elect_hubs {
        round: Round<'a>,
        parts: Ptr<'a, Untyped>,
        count: usize,
        hub_words: Ptr<'a, u64>,
    }
}

template! {
    static COUNT = "vote/count.cu",
    kernels: [ListParts, CountVertices, CountParts, ElectHubs],
    constants: [WARP_VOTERS, PART_VOTERS],
}

pub(super) fn source(offset: Type) -> Source {
    COUNT.with(offset_prelude(offset).assert_size("Part", 8 * PART_WORDS))
}

pub(super) fn vote(device: &Device, job: &Vote<'_>) -> Result<Array> {
    let vertices = job.edges.vectors();
    let offset = job.edges.offsets.ty();
    let module = device.module(source(offset))?;
    let transposed = job.transposed.map(|pattern| with_offsets(device, pattern, offset)).transpose()?;
    let graph = Graph {
        edges: PatternParam::untiled(device, job.edges)?,
        transposed: match &transposed {
            Some(pattern) => PatternParam::untiled(device, pattern)?,
            None => PatternParam::count_only(0),
        },
    };

    // A vertex has at most one part that is not full.
    let max_parts = job.voters() / WARP_VOTERS + job.voters() / PART_VOTERS + 1;
    let part_list = device.scratch::<u64>(max_parts * PART_WORDS)?;
    let totals = device.zeroed_scratch::<Totals>(1)?;
    let launch = module.launch(ListParts { graph, parts: part_list.ptr_mut().cast(), totals: totals.ptr_mut() });
    device.run(launch.threads(vertices).label("list the parts", vertices, "vertices"))?;
    let totals = totals.read_first(device)?;
    let count = totals.parts as usize;
    let parts = part_list.ptr().cast();

    let last_change = device.zeroed_scratch(1)?;
    let copy_of_labels = || concatenate(device, &[Part { array: job.labels.clone(), range: 0..vertices, added: 0 }]);
    job.take_rounds(copy_of_labels()?, copy_of_labels()?, |number, latest, earlier| {
        let round = Round {
            graph,
            latest: device.input(latest)?,
            earlier: device.output(&*earlier)?,
            last_change: last_change.ptr_mut(),
            number: number + 1,
        };
        device.run(module.launch(CountVertices { round }).threads(vertices).label("count", vertices, "vertices"))?;
        if count > 0 {
            let hub_words = device.zeroed_scratch(totals.hub_words as usize + 1)?;
            let launch = module.launch(CountParts { round, parts, hub_words: hub_words.ptr_mut() });
            device.run(launch.blocks(count).label("count the parts", count, "parts"))?;
            let launch = module.launch(ElectHubs { round, parts, count, hub_words: hub_words.ptr() });
            device.run(launch.threads(count).label("label the hubs", count, "parts"))?;
        }
        Ok(last_change.read_first(device)? == round.number)
    })
}
