//! Arrays in and out, with no copy where that is promised; equality; and moving a matrix on and off the GPU.

use std::borrow::Cow;

use maskmul::algebra::{IntoOperator, Plus, Times};
use maskmul::dense::Dense;
use maskmul::{AnyMatrix, Backend, CompressedParts, Engine, Error, Format, Indices, Layout, Matrix, Result, Vector};

use crate::support::{cpus, engines, gpu};

const ENTRIES: [(u64, u64, f32); 4] = [(0, 1, 2.0), (0, 3, 0.0), (2, 0, -1.0), (2, 3, 5.0)];

fn sample() -> Matrix<f32> {
    Matrix::from_triples((3, 4), ENTRIES).unwrap()
}

/// The same entries in each layout, and each format that has room for holes.
fn in_every_form(a: &Matrix<f32>) -> Vec<Matrix<f32>> {
    let formats = [Format::Hypersparse, Format::Sparse, Format::Bitmap];
    let in_layout = |layout| formats.map(|format| a.to_layout(layout).unwrap().to_format(format).unwrap());
    [Layout::ByRow, Layout::ByColumn].into_iter().flat_map(in_layout).collect()
}

#[test]
fn every_form_gives_the_same_arrays_and_values() -> Result<()> {
    for a in in_every_form(&sample()) {
        let parts = a.to_compressed::<i64, usize>()?;
        let wanted: (&[i64], &[usize], &[f32]) = match a.layout() {
            Layout::ByRow => (&[0, 2, 2, 4], &[1, 3, 0, 3], &[2.0, 0.0, -1.0, 5.0]),
            Layout::ByColumn => (&[0, 1, 2, 2, 4], &[2, 0, 0, 2], &[-1.0, 2.0, 0.0, 5.0]),
        };
        assert_eq!((&*parts.offsets, &*parts.indices, &*parts.values), wanted);
        assert_eq!(a.clone().into_compressed()?, parts);
        assert_eq!(Matrix::try_from(parts)?.to_triples()?, ENTRIES);
        assert_eq!(a.to_dense(9.0)?, [9.0, 2.0, 9.0, 0.0, 9.0, 9.0, 9.0, 9.0, -1.0, 9.0, 9.0, 5.0]);
        assert_eq!(*a.filled(true).to_compressed::<u32, u32>()?.values, [true; 4]);
        assert_eq!(a.as_slice()?, None);
    }
    let mut edited = sample();
    edited.set(1, 1, 7.0)?;
    assert_eq!(*edited.to_compressed::<i32, i32>()?.offsets, [0, 2, 3, 5]);
    assert_eq!(Matrix::full((1, 2), 3)?.to_dense(0)?, [3, 3]);
    assert_eq!(Matrix::<u8>::new((0, 5))?.to_dense(0)?, [0; 0]);
    Ok(())
}

#[test]
fn what_does_not_fit_or_is_malformed_is_refused() -> Result<()> {
    let wide = Matrix::from_triples((2, 1 << 40), [(1, 1 << 39, 1.5)])?;
    assert!(matches!(wide.to_compressed::<u32, u32>(), Err(Error::TooLarge(_))));
    assert_eq!(*wide.to_compressed::<u32, u64>()?.indices, [1 << 39]);
    assert!(matches!(wide.t().to_layout(Layout::ByRow)?.to_compressed::<u64, u64>(), Err(Error::TooLarge(_))));
    assert!(matches!(Matrix::<f64>::new((1 << 60, 1 << 60))?.to_dense(0.0), Err(Error::OutOfMemory { .. })));

    let with_indices = |indices: Vec<i32>| {
        let (offsets, values) = (vec![0, 2].into(), vec![1, 2].into());
        Matrix::<u8>::try_from(CompressedParts {
            shape: (1, 9),
            layout: Layout::ByRow,
            offsets,
            indices: indices.into(),
            values,
        })
    };
    assert_eq!(with_indices(vec![5, 3])?.to_triples()?, [(0, 3, 2), (0, 5, 1)]);
    assert!(matches!(with_indices(vec![0, -1]), Err(Error::Malformed(cause)) if cause.contains("negative")));
    assert!(matches!(with_indices(vec![0, 9]), Err(Error::Malformed(_))));
    assert!(matches!(with_indices(vec![4, 4]), Err(Error::RepeatedPosition { row: 0, col: 4 })));
    Ok(())
}

#[test]
fn compressed_arrays_go_through_a_matrix_and_sprs_with_no_copy() -> Result<()> {
    let theirs = sprs::CsMatI::<f32, i32>::new((3, 4), vec![0, 2, 2, 4], vec![1, 3, 0, 3], vec![2.0, 0.0, -1.0, 5.0]);
    let addresses = |view: sprs::CsMatViewI<'_, f32, i32>| {
        (view.indptr().raw_storage().as_ptr(), view.indices().as_ptr(), view.data().as_ptr())
    };
    let original = addresses(theirs.view());
    let a = Matrix::try_from(theirs)?;
    assert_eq!(a.to_triples()?, ENTRIES);
    assert_eq!(addresses((&a).try_into()?), original);
    assert!(matches!(a.to_compressed::<u64, u64>()?.values, Cow::Borrowed(values) if values.as_ptr() == original.2));
    assert!(sprs::CsMatViewI::<f32, usize>::try_from(&a).is_err());

    let copy = sprs::CsMatI::<f32, i32>::try_from(a.clone())?;
    assert_ne!(copy.data().as_ptr(), original.2);
    let back = sprs::CsMatI::<f32, i32>::try_from(a)?;
    assert_eq!((addresses(back.view()), &back), (original, &copy));
    Ok(())
}

#[test]
fn a_vec_goes_in_and_out_with_no_copy_and_so_does_a_result() -> Result<()> {
    let flags = vec![true, false, true, true];
    let address = flags.as_ptr();
    let flags = Matrix::from_dense((2, 2), Layout::ByRow, flags)?.into_dense(false)?;
    assert_eq!((flags.as_ptr(), &flags[..]), (address, &[true, false, true, true][..]));
    let flags = Dense::from_vec(&[4], flags)?.into_vec()?;
    assert_eq!(flags.as_ptr(), address);

    let v = Vector::from_dense(Vec::from_iter((0..200).map(|k| k as f32)))?;
    for engine in engines() {
        let doubled = v.apply(Times.right(2.0)).eval(engine)?;
        let address = doubled.as_slice()?.unwrap().as_ptr();
        let values = doubled.into_dense(0.0)?;
        assert_eq!((values.as_ptr(), values.len(), values[199]), (address, 200, 398.0));
    }
    Ok(())
}

#[cfg(feature = "ndarray")]
#[test]
fn ndarray_goes_in_and_out_with_no_copy_in_either_order() -> Result<()> {
    use ndarray::{Array1, Array2, ArrayD, ArrayView1, ArrayView2, ArrayViewD, array, s};

    for array in
        [array![[1.0_f32, 2.0, 3.0], [4.0, 5.0, 6.0]], array![[1.0, 4.0], [2.0, 5.0], [3.0, 6.0]].reversed_axes()]
    {
        let (wanted, address) = (array.clone(), array.as_ptr());
        let a = Matrix::try_from(array)?;
        assert_eq!(a.to_dense(0.0)?, [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
        let view = ArrayView2::try_from(&a)?;
        assert_eq!((view.as_ptr(), view), (address, wanted.view()));
        let back = Array2::try_from(a)?;
        assert_eq!((back.as_ptr(), back), (address, wanted));
    }
    let array = array![1, 2, 3];
    let address = array.as_ptr();
    let v = Vector::try_from(array)?;
    assert_eq!((ArrayView1::try_from(&v)?.as_ptr(), Array1::try_from(v.clone())?), (address, array![1, 2, 3]));
    let back = Array1::try_from(v)?;
    assert_eq!(back.as_ptr(), address);

    for slice in [s![1.., ..;2], s![..;-1, 1..], s![..0, ..]] {
        let array = array![[1, 2, 3], [4, 5, 6], [7, 8, 9]].slice_move(slice);
        let (wanted, address) = (array.clone(), array.as_ptr());
        let dense = Dense::try_from(array)?;
        let view = ArrayViewD::try_from(&dense)?;
        assert_eq!((view.as_ptr() == address, view), (slice[0] == s![1.., ..][0], wanted.view().into_dyn()));
        assert_eq!(ArrayD::try_from(dense)?, wanted.clone().into_dyn());
        assert_eq!(Matrix::try_from(wanted.clone())?.to_dense(0)?, Vec::from_iter(wanted));
    }
    assert_eq!(ArrayView2::try_from(&Matrix::full((2, 1), 7)?)?, array![[7], [7]]);
    assert_eq!(ArrayViewD::try_from(&Dense::full(&[2], 7)?)?, array![7, 7].into_dyn());
    assert!(ArrayView2::try_from(&sample()).is_err() && Array2::try_from(sample()).is_err());
    Ok(())
}

#[test]
fn equality_is_of_entries_whatever_their_form() -> Result<()> {
    let mut others = [sample(), sample(), sample(), Matrix::from_triples((3, 5), ENTRIES)?];
    others[0].remove(0, 3)?;
    others[1].set(2, 3, 6.0)?;
    others[2].remove(0, 3)?;
    others[2].set(0, 2, 0.0)?;
    for a in in_every_form(&sample()) {
        assert!(in_every_form(&sample()).iter().all(|same| a == *same));
        assert!(others.iter().flat_map(in_every_form).all(|other| a != other));
        assert!(a.filled(f32::NAN) != a.filled(f32::NAN) && a.filled(0.0) == a.filled(-0.0));
    }
    assert_eq!(Vector::full(3, 4)?, Vector::from_pairs(3, [(0, 4), (1, 4), (2, 4)])?.to_format(Format::Sparse)?);
    assert_ne!(Vector::full(2, 4)?, Vector::from_dense(vec![4, 5])?);
    assert_eq!(AnyMatrix::from(sample()), sample().into());
    assert_ne!(AnyMatrix::from(sample()), sample().cast::<f64>()?.into());
    let dense = Dense::from_vec(&[2, 2], vec![1, 2, 3, 4])?;
    assert!(dense == dense.t().t() && dense != dense.t());
    Ok(())
}

#[test]
fn lists_of_usize_are_indices_and_untyped_literals_stay_u64() -> Result<()> {
    let engine = &cpus()[0];
    let rows: Vec<usize> = vec![2, 0];
    let slice: &[usize] = &rows;
    let wanted = [(0, 0, 5.0), (1, 0, 0.0)];
    assert_eq!(sample().extract(&rows, &[3]).eval(engine)?.to_triples()?, wanted);
    assert_eq!(sample().extract(&slice, (3..rows.len() * 2).collect::<Indices>()).eval(engine)?.to_triples()?, wanted);
    assert!(matches!(sample().extract(&[3], ..).eval(engine), Err(Error::IndexOutOfRange { index: 3, .. })));

    let vast = Matrix::from_triples((1 << 50, 1 << 50), [(1 << 40, 1 << 41, 1)])?;
    let list = [1 << 40];
    assert_eq!(vast.extract(&list[..], [1 << 41]).eval(engine)?.entries(), 1);
    assert_eq!(vast.extract(vec![1 << 40], 0..1 << 42).eval(engine)?.entries(), 1);
    Ok(())
}

#[test]
fn a_matrix_goes_on_the_gpu_and_comes_off_it() -> Result<()> {
    assert!(matches!(sample().put_on_gpu(&cpus()[0]), Err(Error::NoGpu(_))));
    let Some(_) = gpu() else { return Ok(()) };
    let engine = Engine::builder().backend(Backend::Gpu).build()?;
    let mut a = sample().with_both_layouts(&cpus()[0])?;
    let address = a.to_compressed::<u32, u32>()?.values.as_ptr();
    a.put_on_gpu(&engine)?;
    assert!(a.is_on_gpu() && engine.gpu_memory() > 0);

    let mut sum = a.union(&a, Plus).eval(&engine)?;
    let clone = a.clone();
    a.take_off_gpu()?;
    sum.take_off_gpu()?;
    assert!(!a.is_on_gpu() && !sum.is_on_gpu() && clone.is_on_gpu());
    drop(clone);
    assert_eq!((engine.gpu_memory(), sum.get(2, 3)?), (0, Some(10.0)));
    assert_eq!((a.to_compressed::<u32, u32>()?.values.as_ptr(), &a), (address, &sample()));

    let mut v = Vector::from_dense(vec![1, 2])?;
    v.put_on_gpu(&engine)?;
    let clone = v.clone();
    v.take_off_gpu()?;
    v.set(0, 7)?;
    assert_eq!((v.to_dense(0)?, clone.to_dense(0)?), (vec![7, 2], vec![1, 2]));

    let small = Engine::builder().backend(Backend::Gpu).memory_limit(4096).build()?;
    let large = Matrix::from_triples((2, 9000), (0..2000).map(|col| (0, col, 1)))?;
    assert!(matches!(large.put_on_gpu(&small), Err(Error::OutOfMemory { .. })) && small.gpu_memory() == 0);
    Ok(())
}
