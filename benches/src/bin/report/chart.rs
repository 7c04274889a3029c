//! The comparison with the peers, as a bar chart.
//!
//! The background is transparent and every colour is a mid-tone, so one file suits light and dark
//! pages.

use svg::Document;
use svg::node::element::{Rectangle, Text, Title};

use crate::table::figure;

const SERIES: [(&str, &str); 4] = [
    ("shiwake: validate and match", "#e8590c"),
    ("quamina: match", "#3b82f6"),
    ("simd-json tape: parse only", "#14a394"),
    ("serde_json Value: parse only", "#8b949e"),
];
const INK: &str = "#768390";

const WIDTH: f64 = 840.0;
const HEADER: f64 = 84.0;
const LABEL_WIDTH: f64 = 128.0;
const LONGEST_BAR: f64 = 650.0;
const BAR_PITCH: f64 = 14.0;
const GROUP_PITCH: f64 = BAR_PITCH * (SERIES.len() + 1) as f64;

/// One workload's bars, in the order of [`SERIES`]: MB/s, or why there is no figure.
pub(crate) struct Group {
    pub(crate) name: String,
    pub(crate) speeds: [Result<f64, String>; SERIES.len()],
}

pub(crate) fn draw(groups: &[Group], machine: &str) -> Document {
    let heading = "Megabytes of events a second on one thread (longer is faster)";
    let mut chart = Document::new()
        .set("viewBox", (0.0, 0.0, WIDTH, HEADER + GROUP_PITCH * groups.len() as f64))
        .set("width", WIDTH)
        .set("role", "img")
        .set("font-family", "Helvetica, Arial, sans-serif")
        .set("font-size", 12)
        .set("fill", INK)
        .add(Title::new(heading))
        .add(text(heading, 8.0, 10.0).set("font-size", 16).set("font-weight", "bold"))
        .add(text(machine, 8.0, 29.0));

    for (index, (label, colour)) in SERIES.into_iter().enumerate() {
        let x = 8.0 + index as f64 * WIDTH / SERIES.len() as f64;
        chart = chart.add(bar(x, 52.0, 12.0, colour)).add(text(label, x + 18.0, 52.0));
    }

    let speeds = groups.iter().flat_map(|group| group.speeds.iter().flatten());
    let fastest = speeds.copied().fold(0.0, f64::max);
    for (index, group) in groups.iter().enumerate() {
        let top = HEADER + GROUP_PITCH * index as f64;
        let name = text(&group.name, LABEL_WIDTH - 10.0, top + 1.5 * BAR_PITCH);
        chart = chart
            .add(name.set("text-anchor", "end").set("font-size", 13).set("font-weight", "bold"));
        for (row, (speed, (_, colour))) in group.speeds.iter().zip(SERIES).enumerate() {
            let y = top + BAR_PITCH * row as f64;
            let (length, label) = match speed {
                Ok(speed) => ((LONGEST_BAR * speed / fastest).ceil(), figure(*speed)),
                Err(cause) => (0.0, cause.clone()),
            };
            chart = chart
                .add(bar(LABEL_WIDTH, y, length, colour))
                .add(text(&label, LABEL_WIDTH + length + 5.0, y).set("fill", colour));
        }
    }
    chart
}

fn bar(x: f64, top: f64, length: f64, colour: &str) -> Rectangle {
    let bar = Rectangle::new().set("x", x).set("y", top).set("fill", colour);
    bar.set("width", length).set("height", BAR_PITCH - 2.0)
}

/// Text level with a bar whose top is at `top`.
fn text(content: &str, x: f64, top: f64) -> Text {
    Text::new(content).set("x", x).set("y", top + BAR_PITCH - 4.0)
}
