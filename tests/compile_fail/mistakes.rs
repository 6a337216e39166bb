// Mistakes that must not compile. tests/install checks that the compiler says what the comment before each does.
use maskmul::algebra::{Gt, IntoOperator, Plus, Times};
use maskmul::{Matrix, Vector};

pub fn mistakes(a: Matrix<f32>, v: Vector<f32>, rows: Vec<usize>) {
    // says: on floats write `Gt.right(0.0)`
    let _ = a.select(Gt.right(0));
    // says: a closure goes to `apply_with`
    let _ = a.apply(|x: f32| x);
    // says: to multiply by a vector, call `a.mxv(&v, ..)`
    let _ = a.mxm(&v, (Plus, Times));
    // says: its left operand here is a vector
    let _ = v.mxm(&a, (Plus, Times));
    // says: to multiply two matrices, call `a.mxm(&b, ..)`
    let _ = a.mxv(&a, (Plus, Times));
    // says: a list of `usize` goes by reference
    let _ = a.extract(rows, ..);
}
