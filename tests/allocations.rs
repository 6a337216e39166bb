//! An operation on few entries allocates little, whatever the dimension and however large the matrix that it reads
//! them from. These tests are a program of their own, because they count the allocations of every thread.
#![allow(unsafe_code)]

#[path = "../benches/handful/cases.rs"]
mod cases;
#[path = "../benches/dimensions/cases.rs"]
mod sweep;

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use cases::{CASES, Case, Operands};
use maskmul::algebra::{Pair, Plus, Times};
use maskmul::{Backend, Engine, Format, Matrix, Result, Vector};

/// A bit for each of the 50,000 vertices in use, beside what every operation needs, would pass this.
const MAX_BYTES: usize = 8 << 10;
/// A byte for each of them would pass this.
const MAX_PLANNED_BYTES: usize = 32 << 10;

/// What an operation may take beyond what it takes at the least dimension. A bit for each of ten million indices would
/// pass this, and so would a byte for each vertex of the large graphs.
const MAX_EXTRA_BYTES: usize = 128 << 10;
/// A copy of the changing graph's offsets would pass this.
const MAX_QUERY_BYTES: usize = 1 << 20;

/// The test that is counting holds this.
static TURN: Mutex<()> = Mutex::new(());
static ALLOCATED_BYTES: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: every call is handed on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED_BYTES.fetch_add(layout.size(), Relaxed);
        // SAFETY: the caller's promises are the ones that this call needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: the memory came from the system's allocator.
        unsafe { System.dealloc(start, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn allocated_by<Out>(work: impl FnOnce() -> Out) -> (Out, usize) {
    let before = ALLOCATED_BYTES.load(Relaxed);
    let out = work();
    (out, ALLOCATED_BYTES.load(Relaxed) - before)
}

/// Runs a case, and fails if it gives other than `entries` or allocates more than `max_bytes`.
fn check(&(name, entries, case): &(&str, u64, Case), operands: &mut Operands, engine: &Engine, max_bytes: usize) {
    let (result, bytes) = allocated_by(|| case(operands, engine).unwrap());
    assert_eq!(result, entries, "{name}");
    assert!(bytes <= max_bytes, "{name} took {bytes} bytes on {engine:?}");
}

#[test]
fn a_handful_of_entries_allocates_nothing_that_follows_the_dimension() -> Result<()> {
    let _turn = TURN.lock();
    let default = Engine::new()?;
    let own_threads = Engine::builder().threads(2).build()?;
    let planned = Engine::builder().backend(Backend::Cpu).direct_limit(0).build()?;
    let graphs = [(10_000_000, Format::Sparse), (10_000_000, Format::Hypersparse), (1 << 40, Format::Hypersparse)];
    for (dimension, format) in graphs {
        println!("on a {format} graph of dimension {dimension}");
        let mut operands = Operands::new(dimension, format, &planned)?;
        for case in CASES {
            check(case, &mut operands, &default, MAX_BYTES);
            check(case, &mut operands, &own_threads, MAX_BYTES);
            // A frontier with more terms than this one's is pushed by a kernel.
            if case.0.starts_with("vxm") {
                check(case, &mut operands, &planned, MAX_PLANNED_BYTES);
            }
        }
    }
    Ok(())
}

#[test]
fn hundreds_of_entries_allocate_nothing_that_follows_the_dimension() -> Result<()> {
    let _turn = TURN.lock();
    let engine = Engine::builder().backend(Backend::Cpu).threads(2).build()?;
    let smallest = sweep::Operands::new(sweep::COLUMNS[0], &engine)?;
    let mut failures = Vec::new();
    for column in sweep::COLUMNS {
        let operands = sweep::Operands::new(column, &engine)?;
        for &(name, case) in sweep::CASES {
            let (entries, bytes) = allocated_by(|| case(&operands, &engine));
            let (usual_entries, usual_bytes) = allocated_by(|| case(&smallest, &engine));
            assert_eq!(entries?, usual_entries?, "{name} at {column:?}");
            if bytes > usual_bytes + MAX_EXTRA_BYTES {
                failures.push(format!("{name} at {column:?} took {bytes} bytes"));
            }
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
    Ok(())
}

#[test]
fn edits_growth_and_queries_do_not_copy_the_graph() -> Result<()> {
    const VERTICES: u64 = 300_000;
    let _turn = TURN.lock();
    let engine = Engine::builder().backend(Backend::Cpu).threads(2).build()?;
    for spacing in [1, 1 << 30] {
        let vertex = |k: u64| k % VERTICES * spacing;
        let mut size = VERTICES * spacing;
        let edges = (0..VERTICES).flat_map(|k| [1, 7, 50].map(|step| (vertex(k), vertex(k + step), true)));
        let mut graph = Matrix::from_triples((size, size), edges)?.with_both_layouts(&engine)?;
        let mut label = Vector::from_pairs(size, (0..VERTICES).step_by(3).map(|k| (vertex(k), true)))?;
        for k in 0..5000 {
            graph.remove(vertex(k), vertex(k + 1))?;
        }
        let snapshot = graph.clone();
        let (outcome, bytes) = allocated_by(|| {
            size += 1;
            graph.resize((size, size))?;
            label.resize(size)?;
            graph.set(vertex(3), size - 1, true)?;
            label.set(size - 1, true)
        });
        outcome?;
        assert!(bytes <= MAX_BYTES, "edits beside a clone took {bytes} bytes");
        assert_eq!(graph.entries(), snapshot.entries() + 1);

        let rows: Vec<u64> = (0..100).map(vertex).collect();
        let seeds = Vector::from_pairs(size, rows.iter().map(|&row| (row, true)))?;
        let diagonal = seeds.as_diagonal(0).eval(&engine)?;
        let hop = seeds.vxm(&graph, (Plus, Pair));
        let two_hops = diagonal.mxm(&graph, (Plus, Pair)).mxm(&graph, (Plus, Pair));
        let pairs = two_hops.eval(&engine)?;
        let queries: [(&str, &dyn Fn() -> Result<i64>); 9] = [
            ("three hops", &|| hop.vxm(&graph, (Plus, Pair)).vxm(&graph, (Plus, Pair)).reduce(Plus, &engine)),
            ("backwards", &|| seeds.vxm(graph.t(), (Plus, Pair)).reduce(Plus, &engine)),
            ("mxv", &|| graph.mxv(&seeds, (Plus, Pair)).reduce(Plus, &engine)),
            ("an edited mask", &|| hop.mask(label.structure()).reduce(Plus, &engine)),
            ("the graph as a mask", &|| two_hops.mask(!graph.structure()).reduce(Plus, &engine)),
            ("a small mask", &|| graph.mxm(&graph, (Plus, Pair)).mask(pairs.structure()).reduce(Plus, &engine)),
            ("rows", &|| graph.extract(&rows[..], ..).cast::<i64>().reduce(Plus, &engine)),
            ("columns", &|| graph.extract(.., &rows[..]).cast::<i64>().reduce(Plus, &engine)),
            ("entries", &|| {
                graph.mask(!diagonal.structure()).mask(diagonal.structure()).cast::<i64>().reduce(Plus, &engine)
            }),
        ];
        for (name, query) in queries {
            let (outcome, bytes) = allocated_by(query);
            outcome?;
            assert!(bytes <= MAX_QUERY_BYTES, "{name} took {bytes} bytes at a spacing of {spacing}");
        }
    }
    Ok(())
}

#[test]
fn a_query_neither_casts_nor_scans_a_graph_that_has_no_edits() -> Result<()> {
    const VERTICES: u64 = 300_000;
    let _turn = TURN.lock();
    let engine = Engine::builder().backend(Backend::Cpu).threads(2).build()?;
    let edges = (0..VERTICES).flat_map(|k| [1, 7].map(|step| (k, (k + step) % VERTICES, step as f32)));
    let graph = Matrix::from_triples((VERTICES, VERTICES), edges)?.with_both_layouts(&engine)?;
    let vertices: Vec<u64> = (1..=200).map(|k| 100 * k).collect();
    let seeds = Vector::from_pairs(VERTICES, vertices.iter().map(|&vertex| (vertex, 2.0_f64)))?;

    let (sum, bytes) = allocated_by(|| seeds.vxm(&graph, (Plus, Times)).reduce(Plus, &engine));
    assert_eq!(sum?, 3200.0);
    assert!(bytes <= MAX_QUERY_BYTES, "a product with a cast took {bytes} bytes");
    let (sum, bytes) = allocated_by(|| graph.extract(.., &vertices[..]).reduce(Plus, &engine));
    assert_eq!(sum?, 1600.0);
    assert!(bytes <= MAX_QUERY_BYTES, "some columns took {bytes} bytes");
    Ok(())
}

#[test]
fn a_part_of_a_product_through_a_hub_allocates_nothing_that_follows_the_whole() -> Result<()> {
    const USERS: u64 = 4000;
    let _turn = TURN.lock();
    let engine = Engine::builder().backend(Backend::Cpu).threads(2).build()?;
    // Every user likes item 0, so the whole product has 16 million entries.
    let likes =
        Matrix::from_triples((USERS, USERS + 1), (0..USERS).flat_map(|user| [(user, 0, 2), (user, user + 1, 3)]))?;
    let chain = Matrix::from_triples((USERS, USERS), (1..USERS).map(|user| (user, user - 1, 5)))?;
    let alike = likes.mxm(likes.t(), (Plus, Times));
    type Sum<'a> = &'a dyn Fn() -> Result<i64>;
    let parts: [(&str, i64, Sum); 5] = [
        ("a row", 4 * 4000 + 9, &|| alike.row(7).reduce(Plus, &engine)),
        ("a column", 4 * 4000 + 9, &|| alike.column(7).reduce(Plus, &engine)),
        ("the best of a row", 13 + 4, &|| alike.mask(!chain.structure()).largest(2).row(7).reduce(Plus, &engine)),
        ("the diagonal", 13 * 4000, &|| alike.diagonal(0).reduce(Plus, &engine)),
        ("an intersection", 20 * 3999, &|| alike.intersection(&chain, Times).reduce(Plus, &engine)),
    ];
    for (name, want, part) in parts {
        let (sum, bytes) = allocated_by(part);
        assert_eq!(sum?, want, "{name}");
        assert!(bytes <= 2 * MAX_QUERY_BYTES, "{name} took {bytes} bytes");
    }
    Ok(())
}
