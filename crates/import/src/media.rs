//! Finds what the providers' formulas need in an attachment: an image's size, or a PDF's page count.

use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use ctxscope_core::{Detail, Media};
use memchr::memmem;

use crate::json::Raw;

/// How much of a PDF's compressed objects is unpacked in search of pages.
const MAX_UNPACKED_BYTES: u64 = 64 << 20;

/// `data` is base64, a `data:` URL or a link. `media_type` decides what the bytes do not.
pub fn describe(data: Option<Raw>, media_type: &str, detail: Detail) -> Media {
    let text = data.and_then(Raw::text).unwrap_or_default();
    let (declared, encoded) = match text.strip_prefix("data:").and_then(|url| url.split_once(',')) {
        Some((declared, encoded)) => (declared, encoded),
        None => (media_type, &*text),
    };
    // Google's SDKs write the URL-safe alphabet.
    let engine = if encoded.contains(['-', '_']) { URL_SAFE_NO_PAD } else { STANDARD_NO_PAD };
    let bytes = engine.decode(encoded.trim_end_matches('=')).unwrap_or_default();
    if bytes.starts_with(b"%PDF") || declared.contains("pdf") {
        return Media::Pdf { pages: Some(pdf_pages(&bytes)).filter(|&pages| pages > 0), detail };
    }
    let size = imagesize::blob_size(&bytes).ok().map(|size| (size.width as u32, size.height as u32));
    let size = size.filter(|&(width, height)| width > 0 && height > 0);
    if size.is_some() || declared.starts_with("image") { Media::Image { size, detail } } else { Media::Other }
}

/// `name` is any provider's word for a resolution, such as `low` or `MEDIA_RESOLUTION_ULTRA_HIGH`.
pub fn detail(name: Option<&str>) -> Detail {
    match name.unwrap_or_default().to_lowercase().trim_start_matches("media_resolution_") {
        "low" => Detail::Low,
        "medium" => Detail::Medium,
        "high" => Detail::High,
        "original" | "ultra_high" => Detail::Original,
        _ => Detail::Auto,
    }
}

/// Counts page objects, which since PDF 1.5 may sit in compressed object streams.
fn pdf_pages(pdf: &[u8]) -> u32 {
    let mut unpacked = Vec::new();
    let mut from = 0;
    while let Some(header) = memmem::find(&pdf[from..], b"/ObjStm") {
        let Some(keyword) = memmem::find(&pdf[from + header..], b"stream") else { break };
        from += header + keyword + "stream".len();
        let room = MAX_UNPACKED_BYTES - unpacked.len() as u64;
        // A damaged stream still yields the objects before the damage.
        let _ = flate2::bufread::ZlibDecoder::new(pdf[from..].trim_ascii_start())
            .take(room)
            .read_to_end(&mut unpacked);
    }
    page_objects(pdf) + page_objects(&unpacked)
}

fn page_objects(bytes: &[u8]) -> u32 {
    let is_page = |&at: &usize| {
        let after = bytes[at + "/Type".len()..].trim_ascii_start().strip_prefix(b"/Page");
        after.is_some_and(|after| !after.first().is_some_and(u8::is_ascii_alphanumeric))
    };
    memmem::find_iter(bytes, b"/Type").filter(is_page).count() as u32
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn pages_are_found_in_plain_and_in_compressed_objects() {
        let mut packed = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::best());
        packed.write_all("<</Type/Page/Parent 1 0 R>>".repeat(20).as_bytes()).unwrap();
        let head = b"%PDF-1.5\n<< /Type /Pages >> << /Type /Page >> << /Type /ObjStm >>\nstream\r\n";
        assert_eq!(pdf_pages(&[head, &packed.finish().unwrap()[..], b"\nendstream"].concat()), 21);
    }
}
