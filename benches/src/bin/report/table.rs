//! Markdown tables, and the figures in their cells.

use std::fmt;
use std::time::Duration;

use tabled::builder::Builder;
use tabled::settings::object::Columns;
use tabled::settings::{Alignment, Style};
use thousands::Separable;

/// A heading, a caption that says how to read the figures, the rows, and notes below them.
pub(crate) struct Table {
    title: &'static str,
    caption: String,
    rows: Vec<Vec<String>>,
    notes: Vec<String>,
}

impl Table {
    pub(crate) fn new(
        title: &'static str,
        caption: impl Into<String>,
        header: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        let rows = vec![header.into_iter().map(Into::into).collect()];
        Self { title, caption: caption.into(), rows, notes: Vec::new() }
    }

    /// Adds a row, and shows it on stderr as a sign of progress.
    pub(crate) fn row(&mut self, name: &str, cells: impl IntoIterator<Item = String>) {
        eprintln!("{}: {name} done", self.title);
        let name = format!("`{}`", name.replace('|', "\\|"));
        self.rows.push([name].into_iter().chain(cells).collect());
    }

    pub(crate) fn note(&mut self, note: String) {
        self.notes.push(note);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.rows.len() == 1
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut grid = Builder::from_iter(&self.rows).build();
        grid.with(Style::markdown()).modify(Columns::new(1..), Alignment::right());
        write!(f, "## {}\n\n{}\n\n{grid}", self.title, self.caption)?;
        if !self.notes.is_empty() {
            writeln!(f)?;
        }
        self.notes.iter().try_for_each(|note| write!(f, "\n- {note}"))
    }
}

pub(crate) fn count(count: usize) -> String {
    count.separate_with_commas()
}

/// At least three significant digits, and no decimals beyond those.
pub(crate) fn figure(value: f64) -> String {
    let decimals = match value.abs() {
        0.0 | 100.0.. => 0,
        size => (2.0 - size.log10().floor()) as usize,
    };
    format!("{value:.decimals$}").separate_with_commas()
}

pub(crate) fn millis(time: Duration) -> String {
    figure(time.as_secs_f64() * 1e3)
}

pub(crate) fn megabytes(bytes: usize) -> String {
    figure(bytes as f64 / 1e6)
}

pub(crate) fn times(ratio: f64) -> String {
    format!("{}x", figure(ratio))
}

/// A figure, and whether it meets its target.
pub(crate) fn judged(figure: String, met: bool) -> String {
    format!("{figure} {}", if met { "met" } else { "**missed**" })
}

pub(crate) fn at_least(ratio: f64, target: f64) -> String {
    judged(times(ratio), ratio >= target)
}

pub(crate) fn at_most(ratio: f64, target: f64) -> String {
    judged(times(ratio), ratio <= target)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_keep_three_significant_digits() {
        let figures = [0.0, 0.001234, -0.5, 1.5, 15.04, 676_000.4].map(figure);
        assert_eq!(figures, ["0", "0.00123", "-0.500", "1.50", "15.0", "676,000"]);
    }
}
