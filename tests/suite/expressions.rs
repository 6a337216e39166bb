//! Expressions that share their parts or are very deep, and the mask that an update takes from its expression.

use std::sync::Mutex;
use std::thread::{self, ThreadId};

use maskmul::algebra::*;
use maskmul::{Backend, Engine, Error, Expr, Layout, Matrix, Vector};

use crate::support::{cpus, engines, with_burble};

#[test]
fn a_shared_subexpression_is_computed_once() {
    let one = Matrix::from_triples((1, 1), [(0, 0, 1_i64)]).unwrap();
    let (mut squared, mut doubled, mut masked) = (Expr::from(&one), Expr::from(&one), Expr::from(&one));
    for _ in 0..40 {
        squared = squared.mxm(&squared, (Min, Plus));
        doubled = doubled.union(&doubled, Plus);
        let square = masked.mxm(&masked, (Plus, Times));
        masked = square.mask(one.structure()).intersection(square.largest(1), Times);
    }
    let engine = &cpus()[0];
    let (result, burble) = with_burble(|| squared.reduce(Plus, engine).unwrap());
    assert_eq!((result, burble.values("method").len()), (1 << 40, 40));
    assert_eq!(doubled.reduce(Plus, engine).unwrap(), 1 << 40);
    assert_eq!(masked.reduce(Plus, engine).unwrap(), 1);
}

#[test]
fn a_shared_product_is_still_computed_only_under_its_masks() {
    let size = 1 << 20;
    let mut column = Matrix::full((size, 1), 1_i64).unwrap();
    column.set(0, 0, 2).unwrap();
    let product = column.mxm(column.t(), (Plus, Times));
    let corner = |at| Matrix::from_triples((size, size), [(at, at, true)]).unwrap().structure();
    let both = product.mask(corner(0)).union(product.mask(corner(5)), Plus);
    assert_eq!(both.eval(&cpus()[0]).unwrap().to_triples().unwrap(), [(0, 0, 4), (5, 5, 1)]);
}

#[test]
fn an_expression_of_any_depth_is_computed_printed_and_dropped() {
    const DEPTH: i64 = 100_000;
    let one = Matrix::from_triples((1, 1), [(0, 0, 1_i64)]).unwrap();
    let extensions: [&dyn Fn(Expr<i64, 2>) -> Expr<i64, 2>; 4] = [
        &|sum| sum.union(&one, Plus),
        &|sum| one.intersection(sum, Plus),
        &|sum| sum.apply(Plus.right(1)).t(),
        &|sum| sum.mask(one.structure()).apply(Plus.right(1)),
    ];
    for extend in extensions {
        let deep = (0..DEPTH).fold(Expr::from(&one), |sum, _| extend(sum));
        assert!(format!("{deep:?}").starts_with("Expr<i64>"));
        assert_eq!(deep.eval(&cpus()[0]).unwrap().get(0, 0).unwrap(), Some(DEPTH + 1));
    }
    let misfit = one.union(Matrix::<i64>::new((2, 2)).unwrap(), Plus);
    let deep = (0..DEPTH).fold(misfit, |sum, _| sum.union(&one, Plus));
    assert!(matches!(deep.eval(&cpus()[0]), Err(Error::Shape { .. })));
}

#[test]
fn a_step_after_the_mask_does_not_change_which_old_entries_survive() {
    let old = Matrix::from_triples((2, 2), [(0, 0, 1), (0, 1, 2), (1, 0, 3)]).unwrap();
    let new = Matrix::from_triples((2, 2), [(0, 0, 70), (1, 1, 80)]).unwrap();
    let mask = Matrix::from_triples((2, 2), [(0, 1, true), (1, 1, true)]).unwrap();
    let masked = new.mask(mask.structure());
    let forms = [
        masked.clone(),
        masked.apply(Identity),
        masked.select(Gt.right(0)).largest(2).stored(Layout::ByColumn),
        masked.clone().cast::<i64>().cast(),
        masked.intersection(&new, First),
        new.t().mask(mask.t().structure()).apply(Identity).t(),
    ];
    for (form, engine) in forms.iter().flat_map(|form| engines().map(move |engine| (form, engine))) {
        let mut whole = old.clone();
        whole.update(form).run(engine).unwrap();
        assert_eq!(whole.to_triples().unwrap(), [(0, 0, 1), (1, 0, 3), (1, 1, 80)]);

        let mut replaced = old.clone();
        replaced.update(form).accum(Plus).replace().run(engine).unwrap();
        assert_eq!(replaced.to_triples().unwrap(), [(0, 1, 2), (1, 1, 80)]);

        let mut reversed = old.clone();
        reversed.update(form).at([1, 0], ..).run(engine).unwrap();
        assert_eq!(reversed.to_triples().unwrap(), [(0, 0, 1), (0, 1, 80), (1, 0, 3)]);
    }
}

#[test]
fn a_fill_writes_a_repeated_index_once() {
    let repeats = Vector::from_dense(vec![2_u32, 0, 2]).unwrap();
    for engine in engines() {
        let mut vector = Vector::from_pairs(4, [(2, 10)]).unwrap();
        vector.fill(1).at([2, 0, 2, 2]).accum(Plus).run(engine).unwrap();
        assert_eq!(vector.to_dense(0).unwrap(), [1, 0, 11, 0]);

        let mut matrix = Matrix::new((3, 3)).unwrap();
        let top_row = Matrix::from_triples((3, 3), [(0, 0, true), (0, 1, true)]).unwrap();
        matrix.fill(7).at(&repeats, [1, 1]).mask(top_row.structure()).run(engine).unwrap();
        assert_eq!(matrix.to_triples().unwrap(), [(0, 1, 7)]);
    }
}

#[test]
fn a_large_result_of_tiny_operands_keeps_to_the_engines_threads() {
    static THREADS: Mutex<Vec<ThreadId>> = Mutex::new(Vec::new());

    #[derive(Default)]
    struct NotesItsThread;

    impl BinaryOp<u8> for NotesItsThread {
        fn apply<V: Value<Elem = u8>>(x: V, y: V) -> V {
            let mut threads = THREADS.lock().unwrap();
            if !threads.contains(&thread::current().id()) {
                threads.push(thread::current().id());
            }
            x.plus(y)
        }
    }

    let engine = Engine::builder().backend(Backend::Cpu).threads(1).build().unwrap();
    let vector = Vector::from_dense((0..1000).map(|k| k as u8).collect()).unwrap();
    let outer = vector.outer(&vector, NotesItsThread);
    THREADS.lock().unwrap().clear();
    assert_eq!(outer.eval(&engine).unwrap().entries(), 1_000_000);
    let threads = THREADS.lock().unwrap();
    assert!(threads.len() == 1 && threads[0] != thread::current().id(), "{threads:?}");
}
