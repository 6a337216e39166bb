//! Draws a matrix's pattern and the distribution of its rows' lengths.

use std::collections::BTreeMap;

use maskmul::algebra::Plus;
use maskmul::{Backend, Engine, Matrix, Result};
use svg::node::element::path::Data;
use svg::node::element::{Circle, Group, Path, Rectangle, Text};
use svg::{Document, Node};

/// The side of each panel, and the room around it.
const SIDE: f64 = 400.0;
const MARGIN: f64 = 70.0;
/// The pattern is drawn as at most this many cells each way, in this many shades.
const CELLS: u64 = 200;
const SHADES: usize = 8;
const INK: &str = "#14507a";

pub fn draw(matrix: &Matrix<bool>, name: &str) -> Result<Document> {
    let (rows, cols) = matrix.shape();
    let spans = (rows.div_ceil(CELLS).max(1), cols.div_ceil(CELLS).max(1));
    let grid = (rows.div_ceil(spans.0).max(1), cols.div_ceil(spans.1).max(1));
    let (mut counts, mut degrees) = (vec![0_u64; (grid.0 * grid.1) as usize], BTreeMap::<u64, u64>::new());
    matrix.iter()?.for_each(|(row, col, _)| counts[(row / spans.0 * grid.1 + col / spans.1) as usize] += 1);
    let lengths = matrix.filled(1_u64).reduce_rows(Plus).eval(&Engine::builder().backend(Backend::Cpu).build()?)?;
    lengths.iter()?.for_each(|(_, degree)| *degrees.entry(degree).or_default() += 1);
    let title = format!("{}: {rows} x {cols}, {} entries", name.replace(char::is_control, " "), matrix.entries());
    let (width, height) = (2.0 * SIDE + 3.0 * MARGIN, SIDE + 2.0 * MARGIN);
    Ok(Document::new()
        .set("viewBox", (0.0, 0.0, width, height))
        .set("font-family", "sans-serif")
        .set("font-size", 13)
        .add(Rectangle::new().set("width", width).set("height", height).set("fill", "white"))
        .add(label(title, width / 2.0, MARGIN / 2.0, "middle").set("font-size", 16))
        .add(pattern(&counts, grid, spans))
        .add(distribution(&degrees, rows - degrees.values().sum::<u64>())))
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

/// A cell is darker by the logarithm of its entries.
fn pattern(counts: &[u64], (down, across): (u64, u64), (high, wide): (u64, u64)) -> Group {
    let most = counts.iter().copied().max().unwrap_or(0) as f64;
    let mut shades = vec![Data::new(); SHADES];
    for (place, &count) in (0_u64..).zip(counts).filter(|(_, count)| **count > 0) {
        let shade = &mut shades[((count as f64).ln_1p() / most.ln_1p() * (SHADES - 1) as f64) as usize];
        let corner = std::mem::take(shade).move_to((place % across, place / across));
        *shade = corner.horizontal_line_by(1).vertical_line_by(1).horizontal_line_by(-1).close();
    }
    let mut cells = Group::new().set("fill", INK).set("shape-rendering", "crispEdges");
    cells.assign("transform", format!("scale({} {})", SIDE / across as f64, SIDE / down as f64));
    for (rank, shade) in shades.into_iter().enumerate().filter(|(_, shade)| !shade.is_empty()) {
        cells.append(Path::new().set("d", shade).set("fill-opacity", (rank + 2) as f64 / (SHADES + 1) as f64));
    }
    let caption = format!("pattern; a cell covers up to {high} x {wide}");
    panel(MARGIN, caption).add(cells)
}

/// How many rows have each degree, with logarithmic axes.
fn distribution(degrees: &BTreeMap<u64, u64>, empty: u64) -> Group {
    let decades = |most: Option<&u64>| most.map_or(1, |most| most.ilog10() + 1);
    let (across, up) = (decades(degrees.keys().last()), decades(degrees.values().max()));
    let along = |value: u64, decades: u32| (10.0 + (SIDE - 20.0) * (value as f64).log10() / f64::from(decades)).round();
    let mut plot = panel(SIDE + 2.0 * MARGIN, format!("rows (up) by their degree (across); {empty} are empty"));
    for tick in (0..=across).map(|decade| 10_u64.pow(decade)) {
        plot.append(label(tick.to_string(), along(tick, across), SIDE + 18.0, "middle"));
    }
    for tick in (0..=up).map(|decade| 10_u64.pow(decade)) {
        plot.append(label(tick.to_string(), -6.0, SIDE + 4.0 - along(tick, up), "end"));
    }
    for (&degree, &count) in degrees {
        let dot = Circle::new().set("cx", along(degree, across)).set("cy", SIDE - along(count, up));
        plot.append(dot.set("r", 2).set("fill", INK));
    }
    plot
}
