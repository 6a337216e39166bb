//! Refuses, by their names, the formats that maskmul does not read but that might be taken for a list of edges.

use crate::Result;
use crate::io::text::Text;
use crate::io::{GraphFormat, bad_content, extension, market_header};

struct ForeignFormat {
    name: &'static str,
    extensions: &'static [&'static str],
    /// How its first line may begin, in lower case.
    openings: &'static [&'static str],
}

const FOREIGN_FORMATS: [ForeignFormat; 11] = [
    ForeignFormat { name: "Pajek", extensions: &["paj"], openings: &["*vertices", "*network"] },
    ForeignFormat {
        name: "GML",
        extensions: &["gml"],
        openings: &["graph [", "graph[", "graph\n[", "creator \"", "creator\t\""],
    },
    ForeignFormat { name: "GraphML", extensions: &["graphml"], openings: &["<graphml"] },
    ForeignFormat { name: "GEXF", extensions: &["gexf"], openings: &["<gexf"] },
    ForeignFormat { name: "XML, such as GraphML or GEXF", extensions: &[], openings: &["<?xml"] },
    ForeignFormat { name: "HTML", extensions: &[], openings: &["<!doctype html", "<html"] },
    ForeignFormat {
        name: "Graphviz DOT",
        extensions: &["dot", "gv"],
        openings: &["digraph ", "digraph{", "graph {", "graph{", "strict graph ", "strict digraph "],
    },
    ForeignFormat { name: "GDF", extensions: &["gdf"], openings: &["nodedef>"] },
    ForeignFormat { name: "JSON", extensions: &["json", "jsonl"], openings: &["{\"", "{\n", "[{", "[[", "[\n"] },
    ForeignFormat { name: "Parquet", extensions: &["parquet"], openings: &["par1\u{15}"] },
    ForeignFormat { name: "Arrow", extensions: &["arrow", "feather"], openings: &["arrow1\0"] },
];

/// Fails unless the text may be in one of our formats. A format that the caller `stated` outweighs the file's name.
pub(super) fn refuse(text: &Text<'_>, stated: Option<GraphFormat>) -> Result<()> {
    let is_comment = |line: &[u8]| matches!(line.trim_ascii(), [] | [b'%' | b'#', ..]);
    let mut opening = String::new();
    for line in text.buffered().filter(|line| !is_comment(line.text)).take(2) {
        opening += &String::from_utf8_lossy(line.text.trim_ascii()).to_lowercase();
        opening.push('\n');
    }
    let extension = extension(text.path);
    let extension = extension.split('.').next().unwrap_or_default();
    let has_name = |format: &&ForeignFormat| format.extensions.contains(&extension);
    let has_opening = |format: &&ForeignFormat| format.openings.iter().any(|start| opening.starts_with(start));
    let foreign = FOREIGN_FORMATS.iter().find(has_name).or_else(|| FOREIGN_FORMATS.iter().find(has_opening));
    if let (Some(ForeignFormat { name, .. }), None) = (foreign, stated) {
        return Err(bad_content(format!("this is {name}, which maskmul does not read; export the edges as CSV")));
    }

    let is_binary = |byte: &u8| byte.is_ascii_control() && !byte.is_ascii_whitespace();
    for line in text.buffered() {
        if line.text.iter().any(is_binary) {
            let cause = "this is not text; unpack archives, and any compression but gzip and zstd, first";
            return Err(text.fault_at(line.number, cause));
        }
        if market_header::is_banner(line.text) {
            return Err(text.fault_at(line.number, "this Matrix Market banner must be the first line of its file"));
        }
        if !is_comment(line.text) {
            break;
        }
    }
    Ok(())
}
