//! The lines of a Matrix Market file before its entries.

use super::fields::{Fields, number, shown};
use super::text::Text;
use crate::algebra::Type;
use crate::{MAX_DIMENSION, Result};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Symmetry {
    General,
    Symmetric,
    Hermitian,
    Skew,
}

#[derive(Clone, Copy)]
pub(super) struct Header {
    pub(super) shape: (u64, u64),
    /// Whether entries have one index, not two.
    pub(super) vector: bool,
    /// Whether entries have no indices, and fill the matrix column by column.
    pub(super) array: bool,
    /// Whether entries have no value.
    pub(super) pattern: bool,
    pub(super) symmetry: Symmetry,
    pub(super) ty: Type,
    /// The number of entry lines that must follow.
    pub(super) lines: u128,
}

/// The name of a type in a `%%GraphBLAS type` comment.
pub(super) fn c_name(ty: Type) -> String {
    match ty {
        Type::Bool => "bool".into(),
        Type::F32 => "float".into(),
        Type::F64 => "double".into(),
        Type::C32 => "float complex".into(),
        Type::C64 => "double complex".into(),
        _ => format!("{}int{}_t", if ty.is_signed() { "" } else { "u" }, 8 * ty.size()),
    }
}

/// The words of a comment line in lower case, without its percent signs.
fn comment_words(line: &[u8]) -> Option<Vec<String>> {
    let text = String::from_utf8_lossy(line.strip_prefix(b"%")?).to_lowercase();
    Some(text.trim_start_matches('%').split_whitespace().map(String::from).collect())
}

fn banner(text: &mut Text<'_>) -> Result<Option<Vec<String>>> {
    Ok(text
        .peek()?
        .and_then(|line| comment_words(&line))
        .filter(|words| words.first().is_some_and(|word| word == "matrixmarket")))
}

/// Whether the next line is a Matrix Market banner.
pub(super) fn is_next(text: &mut Text<'_>) -> Result<bool> {
    Ok(banner(text)?.is_some())
}

pub(super) fn read(text: &mut Text<'_>) -> Result<Header> {
    let example = "as in \"%%MatrixMarket matrix coordinate real general\"";
    let Some(Ok([_, object, format, field, symmetry])) = banner(text)?.map(<[String; 5]>::try_from) else {
        return Err(text.error(format!("the first line must be a banner of five words, {example}")));
    };
    let choose = |word: &str, choices: &[&str]| {
        let place = choices.iter().position(|&choice| choice == word);
        place.ok_or_else(|| {
            text.error(format!("the banner says {}; use one of {}", shown(word.as_bytes()), choices.join(", ")))
        })
    };
    let (vector, array) =
        (choose(&object, &["matrix", "vector"])? == 1, choose(&format, &["coordinate", "array"])? == 1);
    let fields = ["real", "double", "integer", "unsigned-integer", "complex", "pattern"];
    let (mut ty, pattern) = (
        [Type::F64, Type::F64, Type::I64, Type::U64, Type::C64, Type::I64][choose(&field, &fields)?],
        field == "pattern",
    );
    let symmetries = [Symmetry::General, Symmetry::Symmetric, Symmetry::Hermitian, Symmetry::Skew];
    let symmetry = symmetries[choose(&symmetry, &["general", "symmetric", "hermitian", "skew-symmetric"])?];
    if array && pattern {
        return Err(text.error("an array file lists values, so it cannot be a pattern"));
    }

    let size_line = loop {
        text.advance();
        let Some(line) = text.peek()? else { return Err(text.error("the file ends before its size line")) };
        match comment_words(&line).as_deref() {
            Some([tag, key, name @ ..]) if tag == "graphblas" && key == "type" && !pattern => {
                ty = Type::ALL
                    .into_iter()
                    .find(|&own| c_name(own) == name.join(" ") && own.is_complex() == ty.is_complex())
                    .unwrap_or(ty);
            }
            Some(_) => {}
            None => break line,
        }
    };
    let names = [["length"].as_slice(), &["rows", "columns"]][usize::from(!vector)];
    let names = [names, if array { &[] } else { &["entries"] }].concat();
    let sizes: Option<Vec<u64>> =
        Fields::new(&size_line, None).take_while(|word| !word.starts_with(b"%")).map(number).collect();
    let Some(sizes) =
        sizes.filter(|sizes| sizes.len() == names.len() && sizes.iter().all(|&size| size <= MAX_DIMENSION))
    else {
        return Err(text.error(format!(
            "the size line is {}; it must give {}, from 0 to 2^60",
            shown(&size_line),
            names.join(", ")
        )));
    };
    let (rows, cols) = (sizes[0], if vector { 1 } else { sizes[1] });
    if symmetry != Symmetry::General && rows != cols {
        return Err(text.error(format!("a matrix with a symmetry is square, and this one is {rows}x{cols}")));
    }
    let places = u128::from(rows) * u128::from(cols);
    let lines = match symmetry {
        _ if !array => sizes[sizes.len() - 1].into(),
        Symmetry::General => places,
        Symmetry::Symmetric | Symmetry::Hermitian => (places + u128::from(rows)) / 2,
        Symmetry::Skew => (places - u128::from(rows)) / 2,
    };
    text.advance();
    Ok(Header { shape: (rows, cols), vector, array, pattern, symmetry, ty, lines })
}
