//! What the tools `fetch_result` and `keep_note` say to a model. Its mistake is a result for it to read, not an error.

/// A fetched slice is never offloaded again, so it must fit any likely budget.
const SLICE_CHARS: usize = 8_000;
const MAX_NOTE_CHARS: usize = 2_000;

/// `offset` is in characters, as a stub gives a text's length.
pub fn slice_of_stored(text: Option<&str>, offset: usize) -> String {
    let Some(text) = text else { return "Nothing is stored under that id.".into() };
    let length = text.chars().count();
    if offset >= length {
        return format!("The text has only {length} characters.");
    }
    let slice: String = text.chars().skip(offset).take(SLICE_CHARS).collect();
    let end = offset + SLICE_CHARS;
    if end >= length {
        return slice;
    }
    format!("{slice}\n[{} more characters. Go on with offset {end}.]", length - end)
}

/// The error is the answer to a note that is not to be kept.
pub fn checked_note(text: Option<&str>) -> Result<&str, String> {
    text.filter(|text| !text.trim().is_empty() && text.chars().count() <= MAX_NOTE_CHARS)
        .ok_or_else(|| format!("Not kept: a note is a text of at most {MAX_NOTE_CHARS} characters."))
}
