//! The lines of a Matrix Market file before its entries: the banner, comments and the size line.

use super::text::{Fields, Text, number, shown};
use crate::algebra::Type;
use crate::{MAX_DIMENSION, Result};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Symmetry {
    General,
    Symmetric,
    Hermitian,
    Skew,
}

/// What the first line says.
#[derive(Clone, Copy)]
pub(super) struct Banner {
    /// Whether entries have one index, not two.
    pub(super) is_vector: bool,
    /// Whether entries have no indices, and fill the matrix column by column.
    pub(super) is_array: bool,
    /// Whether entries have no value.
    pub(super) is_pattern: bool,
    pub(super) symmetry: Symmetry,
    /// The type that the field is read as, unless a comment names another.
    field_type: Type,
}

#[derive(Clone, Copy)]
pub(super) struct Header {
    pub(super) banner: Banner,
    pub(super) shape: (u64, u64),
    pub(super) ty: Type,
    /// The number of entry lines that must follow.
    pub(super) entry_lines: u128,
}

/// The name of a type in a `%%GraphBLAS type` comment.
pub(super) fn c_name(ty: Type) -> String {
    match ty {
        Type::Bool => "bool".into(),
        Type::F32 => "float".into(),
        Type::F64 => "double".into(),
        Type::C32 => "float complex".into(),
        Type::C64 => "double complex".into(),
        _ if ty.is_signed() => format!("int{}_t", 8 * ty.size()),
        _ => format!("uint{}_t", 8 * ty.size()),
    }
}

pub(super) fn is_banner(line: &[u8]) -> bool {
    banner_words(line).is_some()
}

/// Reads up to the first entry.
pub(super) fn read(text: &mut Text<'_>) -> Result<Header> {
    let banner = read_banner(text)?;
    let mut ty = banner.field_type;
    let size_line = loop {
        text.advance();
        let Some(line) = text.peek()? else { return Err(text.error("the file ends before its size line")) };
        let Some(comment) = comment_words(&line) else { break line };
        // A pattern has no values to contradict the comment, so it may be of any type.
        if let Some(named) = named_type(&comment)
            && (banner.is_pattern || named.is_complex() == banner.field_type.is_complex())
        {
            ty = named;
        }
    };
    let header = parse_size_line(&size_line, banner, ty).map_err(|cause| text.error(cause))?;
    text.advance();
    Ok(header)
}

/// The words of a comment line in lower case, without its percent signs.
fn comment_words(line: &[u8]) -> Option<Vec<String>> {
    let comment = String::from_utf8_lossy(line.strip_prefix(b"%")?).to_lowercase();
    Some(comment.trim_start_matches('%').split_whitespace().map(String::from).collect())
}

/// The type that a `%%GraphBLAS type` comment names.
fn named_type(comment: &[String]) -> Option<Type> {
    let comment = comment.join(" ");
    let name = comment.strip_prefix("graphblas type ")?;
    Type::ALL.into_iter().find(|&ty| c_name(ty) == name)
}

/// The words of a line, if it is a banner.
fn banner_words(line: &[u8]) -> Option<Vec<String>> {
    comment_words(line.trim_ascii()).filter(|words| words.first().is_some_and(|word| word == "matrixmarket"))
}

fn read_banner(text: &mut Text<'_>) -> Result<Banner> {
    let words = text.peek()?.and_then(|line| banner_words(&line)).unwrap_or_default();
    parse_banner(&words).map_err(|cause| text.error(cause))
}

fn parse_banner(words: &[String]) -> Result<Banner, String> {
    const FIELDS: [(&str, Type); 6] = [
        ("real", Type::F64),
        ("double", Type::F64),
        ("integer", Type::I64),
        ("unsigned-integer", Type::U64),
        ("complex", Type::C64),
        ("pattern", Type::I64),
    ];
    const SYMMETRIES: [(&str, Symmetry); 4] = [
        ("general", Symmetry::General),
        ("symmetric", Symmetry::Symmetric),
        ("hermitian", Symmetry::Hermitian),
        ("skew-symmetric", Symmetry::Skew),
    ];
    let [_, object, format, field, symmetry] = words else {
        let example = "%%MatrixMarket matrix coordinate real general";
        return Err(format!("the first line must be a banner of five words, as in \"{example}\""));
    };
    let banner = Banner {
        is_vector: meaning(object, &[("matrix", false), ("vector", true)])?,
        is_array: meaning(format, &[("coordinate", false), ("array", true)])?,
        is_pattern: field == "pattern",
        field_type: meaning(field, &FIELDS)?,
        symmetry: meaning(symmetry, &SYMMETRIES)?,
    };
    if banner.is_array && banner.is_pattern {
        return Err("an array file lists values, so it cannot be a pattern".into());
    }
    Ok(banner)
}

/// Looks a word of the banner up among the choices for its place.
fn meaning<T: Copy>(word: &str, choices: &[(&str, T)]) -> Result<T, String> {
    if let Some(&(_, meaning)) = choices.iter().find(|(name, _)| *name == word) {
        return Ok(meaning);
    }
    let names: Vec<&str> = choices.iter().map(|&(name, _)| name).collect();
    Err(format!("the banner says {}; use one of {}", shown(word.as_bytes()), names.join(", ")))
}

fn parse_size_line(line: &[u8], banner: Banner, ty: Type) -> Result<Header, String> {
    let mut names = if banner.is_vector { vec!["length"] } else { vec!["rows", "columns"] };
    if !banner.is_array {
        names.push("entries");
    }
    let words = Fields::words(line).take_while(|word| !word.starts_with(b"%"));
    let sizes: Vec<u64> = words.map(number).collect::<Option<_>>().unwrap_or_default();
    if sizes.len() != names.len() || sizes.iter().any(|&size| size > MAX_DIMENSION) {
        return Err(format!("the size line is {}; it must give {}, from 0 to 2^60", shown(line), names.join(", ")));
    }
    let rows = sizes[0];
    let cols = if banner.is_vector { 1 } else { sizes[1] };
    if banner.symmetry != Symmetry::General && rows != cols {
        return Err(format!("a matrix with a symmetry is square, and this one is {rows}x{cols}"));
    }
    let positions = u128::from(rows) * u128::from(cols);
    let entry_lines = match banner.symmetry {
        _ if !banner.is_array => sizes[sizes.len() - 1].into(),
        Symmetry::General => positions,
        Symmetry::Symmetric | Symmetry::Hermitian => (positions + u128::from(rows)) / 2,
        Symmetry::Skew => (positions - u128::from(rows)) / 2,
    };
    Ok(Header { banner, shape: (rows, cols), ty, entry_lines })
}
