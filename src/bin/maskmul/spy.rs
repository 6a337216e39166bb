//! Draws a matrix's pattern and the distribution of its rows' degrees.

use std::collections::BTreeMap;

use maskmul::algebra::Plus;
use maskmul::{Matrix, Result, burble};
use svg::node::element::path::Data;
use svg::node::element::{Circle, Group, Path, Rectangle, Text};
use svg::{Document, Node};

use crate::summary::cpu_engine;

/// The side of each panel, and the room around it.
const SIDE: f64 = 400.0;
const MARGIN: f64 = 70.0;
/// The room between a panel's frame and the ends of its axes.
const PADDING: f64 = 10.0;
/// The pattern is drawn as at most this many cells each way, in this many shades.
const CELLS: u64 = 200;
const SHADES: usize = 8;
const INK: &str = "#14507a";

pub fn draw(matrix: &Matrix<bool>, name: &str) -> Result<Document> {
    let (rows, cols) = matrix.shape();
    let title = format!("{}: {rows} x {cols}, {} entries", name.replace(char::is_control, " "), matrix.entries());
    let width = 2.0 * SIDE + 3.0 * MARGIN;
    let height = SIDE + 2.0 * MARGIN;
    Ok(Document::new()
        .set("viewBox", (0.0, 0.0, width, height))
        .set("font-family", "sans-serif")
        .set("font-size", 13)
        .add(Rectangle::new().set("width", width).set("height", height).set("fill", "white"))
        .add(label(title, width / 2.0, MARGIN / 2.0, "middle").set("font-size", 16))
        .add(pattern_panel(matrix)?)
        .add(degree_panel(matrix)?))
}

fn label(text: impl Into<String>, x: f64, y: f64, anchor: &str) -> Text {
    Text::new(text).set("x", x).set("y", y).set("text-anchor", anchor)
}

fn panel(left: f64, caption: String) -> Group {
    Group::new()
        .set("transform", format!("translate({left} {MARGIN})"))
        .add(Rectangle::new().set("width", SIDE).set("height", SIDE).set("fill", "none").set("stroke", "gray"))
        .add(label(caption, SIDE / 2.0, SIDE + 42.0, "middle"))
}

/// A cell is darker by the logarithm of its entries. All the cells of one shade are one path.
fn pattern_panel(matrix: &Matrix<bool>) -> Result<Group> {
    let (rows, cols) = matrix.shape();
    let rows_per_cell = rows.div_ceil(CELLS).max(1);
    let cols_per_cell = cols.div_ceil(CELLS).max(1);
    let cells_down = rows.div_ceil(rows_per_cell).max(1);
    let cells_across = cols.div_ceil(cols_per_cell).max(1);
    let mut counts = vec![0_u64; (cells_down * cells_across) as usize];
    matrix.iter()?.for_each(|(row, col, _)| {
        counts[(row / rows_per_cell * cells_across + col / cols_per_cell) as usize] += 1;
    });

    let max_count = counts.iter().copied().max().unwrap_or(0) as f64;
    let mut outlines = vec![Data::new(); SHADES];
    for (cell, count) in (0_u64..).zip(counts).filter(|&(_, count)| count > 0) {
        let shade = ((count as f64).ln_1p() / max_count.ln_1p() * (SHADES - 1) as f64) as usize;
        let corner = std::mem::take(&mut outlines[shade]).move_to((cell % cells_across, cell / cells_across));
        outlines[shade] = corner.horizontal_line_by(1).vertical_line_by(1).horizontal_line_by(-1).close();
    }

    let mut cells = Group::new().set("fill", INK).set("shape-rendering", "crispEdges");
    cells.assign("transform", format!("scale({} {})", SIDE / cells_across as f64, SIDE / cells_down as f64));
    for (shade, outline) in outlines.into_iter().enumerate().filter(|(_, outline)| !outline.is_empty()) {
        cells.append(Path::new().set("d", outline).set("fill-opacity", (shade + 2) as f64 / (SHADES + 1) as f64));
    }
    Ok(panel(MARGIN, format!("pattern; a cell covers up to {rows_per_cell} x {cols_per_cell}")).add(cells))
}

/// How many rows have each degree.
fn degree_panel(matrix: &Matrix<bool>) -> Result<Group> {
    let degrees =
        burble::host_operation("count degrees", || matrix.filled(1_u64).reduce_rows(Plus).eval(&cpu_engine()?))?;
    let mut rows_by_degree = BTreeMap::<u64, u64>::new();
    for (_, degree) in degrees.iter()? {
        *rows_by_degree.entry(degree).or_default() += 1;
    }
    let empty_rows = matrix.shape().0 - degrees.entries();

    let across = LogAxis::up_to(rows_by_degree.keys().max());
    let up = LogAxis::up_to(rows_by_degree.values().max());
    let mut plot = panel(SIDE + 2.0 * MARGIN, format!("rows (up) by their degree (across); {empty_rows} are empty"));
    for tick in across.ticks() {
        plot.append(label(tick.to_string(), across.offset(tick), SIDE + 18.0, "middle"));
    }
    for tick in up.ticks() {
        plot.append(label(tick.to_string(), -6.0, SIDE + 4.0 - up.offset(tick), "end"));
    }
    for (degree, rows) in rows_by_degree {
        let dot = Circle::new().set("cx", across.offset(degree)).set("cy", SIDE - up.offset(rows));
        plot.append(dot.set("r", 2).set("fill", INK));
    }
    Ok(plot)
}

/// A logarithmic axis from 1 to a power of ten.
struct LogAxis {
    decades: u32,
}

impl LogAxis {
    fn up_to(max: Option<&u64>) -> Self {
        Self { decades: max.map_or(1, |max| max.ilog10() + 1) }
    }

    fn ticks(&self) -> impl Iterator<Item = u64> {
        (0..=self.decades).map(|decade| 10_u64.pow(decade))
    }

    /// How far along the panel's side a value lies.
    fn offset(&self, value: u64) -> f64 {
        (PADDING + (SIDE - 2.0 * PADDING) * (value as f64).log10() / f64::from(self.decades)).round()
    }
}
