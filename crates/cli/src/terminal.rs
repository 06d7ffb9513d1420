//! Laying out text in a terminal.

use std::borrow::Cow;
use std::io::Write;
use std::sync::LazyLock;

use comfy_table::{CellAlignment, Table, presets};
use console::{Term, measure_text_width, style};
use ctxscope_core::numbers::thousands;
use textwrap::{Options, WordSeparator, WordSplitter};

const INDENT: &str = "  ";

pub static WIDTH: LazyLock<usize> = LazyLock::new(|| {
    Term::stdout().size_checked().map_or(100, |(_, columns)| usize::from(columns).clamp(72, 120))
});

#[derive(Clone, Copy, PartialEq)]
pub enum Column {
    Left,
    Right,
    /// The last: text from a log, which is dimmed and clipped to the line.
    Excerpt,
}

/// A row of a table, from anything that can be displayed.
macro_rules! row {
    ($($cell:expr),* $(,)?) => { vec![$($cell.to_string()),*] };
}
pub(crate) use row;

pub fn bold(text: impl ToString) -> String {
    style(text.to_string()).bold().to_string()
}

pub fn dim(text: impl ToString) -> String {
    style(text.to_string()).dim().to_string()
}

pub fn dimmed(lines: Vec<String>) -> Vec<String> {
    lines.into_iter().map(dim).collect()
}

/// For text from outside, which must not steer the terminal.
pub fn printable(text: &str) -> String {
    let steers = |c: char| {
        (c.is_control() && c != '\n') || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.replace(steers, "\u{fffd}")
}

/// On standard error.
pub fn warn(text: &str) {
    // With nowhere to say it, there is nothing to do.
    let _ = writeln!(std::io::stderr(), "{}", printable(text));
}

/// As one line of at most `width` columns.
pub fn clip(text: &str, width: usize) -> String {
    let line = printable(text).replace('\n', " ");
    if measure_text_width(&line) <= width {
        line
    } else {
        console::truncate_str(&line, width.max(1), "…").into_owned()
    }
}

pub fn table(mut rows: Vec<Vec<String>>, columns: &[Column]) -> Vec<String> {
    if rows.is_empty() {
        return Vec::new();
    }
    if let [others @ .., Column::Excerpt] = columns {
        let cell_width = |column: usize| {
            rows.iter().filter_map(|row| row.get(column)).map(|cell| measure_text_width(cell)).max()
        };
        let taken: usize =
            (0..others.len()).map(|column| cell_width(column).unwrap_or(0) + INDENT.len()).sum();
        let room = WIDTH.saturating_sub(taken + INDENT.len());
        for excerpt in rows.iter_mut().filter_map(|row| row.get_mut(others.len())) {
            *excerpt = dim(clip(excerpt, room));
        }
    }
    let mut table = Table::new();
    table.load_style(presets::NOTHING).add_rows(rows);
    for (column, &kind) in table.column_iter_mut().zip(columns) {
        column.set_padding((INDENT.len() as u16, 0));
        column.set_cell_alignment(if kind == Column::Right {
            CellAlignment::Right
        } else {
            CellAlignment::Left
        });
    }
    table.lines().collect()
}

pub fn wrap(text: &str) -> Vec<String> {
    wrap_at(text, INDENT)
}

pub fn wrap_at(text: &str, indent: &str) -> Vec<String> {
    if text.is_empty() {
        return Vec::new();
    }
    let options = Options::new(*WIDTH)
        .initial_indent(indent)
        .subsequent_indent(indent)
        .break_words(false)
        .word_separator(WordSeparator::AsciiSpace)
        .word_splitter(WordSplitter::NoHyphenation);
    textwrap::wrap(&printable(text), options).into_iter().map(Cow::into_owned).collect()
}

/// Nothing if it has no lines. `aside` stands dimmed beside the title.
pub fn section(title: &str, aside: &str, lines: Vec<String>) -> Vec<String> {
    if lines.is_empty() {
        return lines;
    }
    let heading = if aside.is_empty() { bold(title) } else { format!("{}  {}", bold(title), dim(aside)) };
    [vec![String::new(), heading], lines].concat()
}

/// The line that ends a list of which only the first `shown` are there, if it needs one.
pub fn more(all: usize, shown: usize, hint: &str) -> Vec<String> {
    if all <= shown {
        return Vec::new();
    }
    vec![dim(format!("{INDENT}and {} more{hint}", whole(all - shown)))]
}

pub fn whole(number: impl TryInto<i64>) -> String {
    thousands(number.try_into().unwrap_or(i64::MAX))
}

pub fn blank() -> Vec<String> {
    vec![String::new()]
}
