//! The ways to read a file: for a graph, as a matrix, or as a matrix with names.

use std::path::Path;

use super::input::{self, Parsed};
use super::rules::Request;
use super::{EdgeList, EdgeRules, Share, Weights, in_file};
use crate::algebra::Dynamic;
use crate::named::{NamedMatrix, Names};
use crate::{AnyMatrix, Format, Result, burble};

/// What a file holds, as a graph needs it.
#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "there is one for each file")]
pub enum Content {
    /// A matrix, with its dimensions stated.
    Matrix {
        /// The entries, with those that repeat a position added up. It is [full](Format::Full) only if the file is a
        /// dense array.
        matrix: AnyMatrix,
        /// The number that the file gives its first row, which is 1 in Matrix Market and METIS.
        first: u64,
        /// How many entries of a Matrix Market file repeated another.
        repeats: u64,
    },
    /// Edges between vertices that are known by their ids or labels.
    Edges(EdgeList),
}

/// Reads a file of any supported kind.
pub fn read(path: impl AsRef<Path>, rules: EdgeRules, weights: Weights) -> Result<Content> {
    Ok(read_share(path.as_ref(), &rules, weights, Share::WHOLE)?.content)
}

/// One reader's part of a file.
pub(crate) struct ContentShare {
    pub(crate) content: Content,
    /// Whether the file is a dense array, which the format of a part does not show.
    #[cfg_attr(not(feature = "mpi"), expect(dead_code))]
    pub(crate) is_dense: bool,
}

pub(crate) fn read_share(path: &Path, rules: &EdgeRules, weights: Weights, share: Share) -> Result<ContentShare> {
    let request = Request { rules, wants_weights: weights != Weights::Ignored };
    read_then(path, share, request, |parsed| match parsed {
        Parsed::Matrix(file) => {
            let matrix = if file.is_dense { file.matrix } else { not_full(file.matrix)? };
            let content = Content::Matrix { matrix, first: file.base, repeats: file.duplicates };
            Ok(ContentShare { content, is_dense: file.is_dense })
        }
        Parsed::Edges(edges) => Ok(ContentShare { content: Content::Edges(edges.into_list()?), is_dense: false }),
    })
}

/// Reads a file of any supported kind as a matrix. In an edge list, an id is its own row and column.
pub fn read_matrix(path: impl AsRef<Path>) -> Result<AnyMatrix> {
    read_matrix_with(path, EdgeRules::default())
}

/// As [`read_matrix`], with a say in how a text file is read.
pub fn read_matrix_with(path: impl AsRef<Path>, rules: EdgeRules) -> Result<AnyMatrix> {
    read_share_of_matrix(path.as_ref(), rules, Share::WHOLE)
}

pub(crate) fn read_share_of_matrix(path: &Path, rules: EdgeRules, share: Share) -> Result<AnyMatrix> {
    Ok(read_square(path, &rules.indices(true), share)?.0)
}

/// As [`read_matrix_with`], but an edge list may have text labels, which its rows and columns then share. They come
/// back in the order of the rows.
pub fn read_labelled_matrix(path: impl AsRef<Path>, rules: EdgeRules) -> Result<(AnyMatrix, Option<Vec<String>>)> {
    read_square(path.as_ref(), &rules, Share::WHOLE)
}

fn read_square(path: &Path, rules: &EdgeRules, share: Share) -> Result<(AnyMatrix, Option<Vec<String>>)> {
    read_then(path, share, Request { rules, wants_weights: true }, |parsed| match parsed {
        Parsed::Matrix(file) => Ok((file.matrix, None)),
        Parsed::Edges(edges) => edges.into_matrix(),
    })
}

/// Reads a file of any supported kind as a matrix with names. In a table such as `user,item,rating`, the rows and the
/// columns each have their own. The matrix is [full](Format::Full) only if the file is a dense array.
pub fn read_named(path: impl AsRef<Path>, rules: EdgeRules) -> Result<NamedMatrix<Dynamic>> {
    read_then(path.as_ref(), Share::WHOLE, Request { rules: &rules, wants_weights: true }, |parsed| {
        let (named, is_dense) = match parsed {
            Parsed::Matrix(file) => {
                let (rows, cols) = file.matrix.shape();
                let positions = |len| Names::positions(file.base..file.base + len);
                (NamedMatrix::new(file.matrix, positions(rows), positions(cols))?, file.is_dense)
            }
            Parsed::Edges(edges) => (edges.into_named()?, false),
        };
        if is_dense {
            return Ok(named);
        }
        NamedMatrix::new(not_full(named.matrix().clone())?, named.rows().clone(), named.columns().clone())
    })
}

/// Parses a file, and names it in any error of what is then made of it.
fn read_then<Out>(
    path: &Path,
    share: Share,
    request: Request<'_>,
    make: impl FnOnce(Parsed) -> Result<Out>,
) -> Result<Out> {
    let _operation = burble::on_host("read");
    input::read(path, share, request).and_then(make).map_err(in_file(input::name_of(path)))
}

/// A sparse file that happens to list every position must not pass for a dense array, whose zeros are no edges.
fn not_full(matrix: AnyMatrix) -> Result<AnyMatrix> {
    if matrix.format() == Format::Full { matrix.to_format(Format::Sparse) } else { Ok(matrix) }
}
