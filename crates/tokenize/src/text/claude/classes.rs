//! The classes of character that Claude's tokenizer keeps apart.

use std::cell::Cell;

use unicode_properties::{
    GeneralCategory as Category, GeneralCategoryGroup as Group, UnicodeGeneralCategory,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    /// Of a script that writes words. Runs of them always have both edges marked.
    Letter,
    Digit,
    Punctuation,
    Space,
    /// Other signs, which like punctuation are marked where they meet a space.
    Symbol,
    /// Other numerals, marked likewise.
    Numeral,
    /// Ideographs, Hangul and everything beyond the Basic Multilingual Plane, which are never marked.
    Unmarked,
}

/// The signs that tile together with ASCII punctuation. No Unicode property selects them.
const LIKE_ASCII: &str = "—»«•°„–−£§€…√→（№†└│།·─═█";

pub static ASCII: [Class; 128] = {
    let mut classes = [Class::Punctuation; 128];
    let mut byte = 0;
    while byte < classes.len() {
        match byte as u8 {
            b'a'..=b'z' | b'A'..=b'Z' => classes[byte] = Class::Letter,
            b'0'..=b'9' => classes[byte] = Class::Digit,
            ..=b' ' => classes[byte] = Class::Space,
            _ => {}
        }
        byte += 1;
    }
    classes
};

pub fn class_of(c: char) -> Class {
    match c as u32 {
        0..0x80 => ASCII[c as usize],
        0x10000.. | 0x3400..=0x4DBF | 0x4E00..=0x9FFF | 0xAC00..=0xD7A3 => Class::Unmarked,
        // The commonest letters, ahead of the search through Unicode's tables.
        0xC0..=0xD6
        | 0xD8..=0xF6
        | 0xF8..=0x24F
        | 0x400..=0x481
        | 0x1E00..=0x1EFF
        | 0x3041..=0x3096
        | 0x30A1..=0x30FA => Class::Letter,
        // Runic, Roman and Bamum numerals and circled letters.
        0x16EE..=0x16F0 | 0x2160..=0x2188 | 0x24B6..=0x24E9 | 0xA6E6..=0xA6EF => Class::Letter,
        0x660..=0x669 | 0x6F0..=0x6F9 => Class::Digit,
        // Ideographic punctuation and repeat marks go with their ideographs.
        0x3001..=0x3029 | 0x3030..=0x303F => Class::Unmarked,
        _ if is_selector(c) => Class::Unmarked,
        code => LOOKED_UP.with(|known| {
            let slot = &known[code as usize];
            slot.get().unwrap_or_else(|| {
                let class = look_up(c);
                slot.set(Some(class));
                class
            })
        }),
    }
}

thread_local! {
    /// By character of the Basic Multilingual Plane.
    static LOOKED_UP: Vec<Cell<Option<Class>>> = vec![Cell::new(None); 0x10000];
}

fn look_up(c: char) -> Class {
    match (c.general_category_group(), c.general_category()) {
        _ if LIKE_ASCII.contains(c) => Class::Punctuation,
        (Group::Separator, _) => Class::Space,
        (Group::Letter, _) if ('\u{F900}'..='\u{FAFF}').contains(&c) => Class::Unmarked,
        (Group::Letter, _) => Class::Letter,
        (Group::Mark, _) if c.is_alphabetic() => Class::Letter,
        (_, Category::DecimalNumber | Category::OtherNumber) => Class::Numeral,
        (Group::Number, _) => Class::Unmarked,
        _ => Class::Symbol,
    }
}

pub fn is_selector(c: char) -> bool {
    ('\u{FE00}'..='\u{FE0F}').contains(&c)
}

/// Whether a run that is not a word marks the edge where this character meets a space.
pub fn marks_edge(c: char, class: Class) -> bool {
    match class {
        Class::Punctuation | Class::Symbol | Class::Numeral => true,
        Class::Digit => !c.is_ascii(),
        _ => is_selector(c),
    }
}

pub fn is_capital(c: char) -> bool {
    c.is_ascii_uppercase() || (c.is_uppercase() && c != 'ϴ' && c.to_lowercase().next() != Some(c))
}
