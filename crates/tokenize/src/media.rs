//! The providers' published formulas for images and PDFs.

use ctxscope_core::{Detail, Media};
use serde::Deserialize;

/// Stands in for an image that the log only links to.
const ASSUMED_SIZE: (u32, u32) = (1024, 1024);

#[derive(Debug, Deserialize)]
#[serde(tag = "rule", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum ImageRule {
    /// Claude: a token for each 28-pixel square, after shrinking to fit both limits.
    Squares { max_edge: u32, max_tokens: u32 },
    /// OpenAI: 512-pixel tiles.
    Tiles { base: u32, per_tile: u32 },
    /// OpenAI: 32-pixel patches, within a budget of `[patches, pixels along an edge]` for each detail.
    Patches {
        multiplier: f64,
        low: (u32, u32),
        high: (u32, u32),
        original: (u32, u32),
        auto_is_original: bool,
    },
    /// Gemini 2: 258 tokens a crop.
    Crops,
    /// Gemini 3: a fixed size for each resolution.
    Levels { low: u32, medium: u32, high: u32, ultra: u32 },
}

/// Tokens a page. A page's text is not extracted, so a typical amount is included where it is billed.
#[derive(Debug, Deserialize)]
pub struct PdfRule {
    page: u32,
    low: Option<u32>,
    high: Option<u32>,
}

pub fn tokens(media: Media, image: &ImageRule, pdf: &PdfRule) -> i32 {
    let tokens = match media {
        Media::Image { size, detail } => image.tokens(size.unwrap_or(ASSUMED_SIZE), detail),
        Media::Pdf { pages, detail: Detail::Low } => {
            pages.unwrap_or(1).saturating_mul(pdf.low.unwrap_or(pdf.page))
        }
        Media::Pdf { pages, detail: Detail::High } => {
            pages.unwrap_or(1).saturating_mul(pdf.high.unwrap_or(pdf.page))
        }
        Media::Pdf { pages, .. } => pages.unwrap_or(1).saturating_mul(pdf.page),
        Media::Other => 0,
    };
    tokens.min(1 << 30) as i32
}

impl ImageRule {
    fn tokens(&self, (width, height): (u32, u32), detail: Detail) -> u32 {
        let (long, short) = (f64::from(width.max(height)), f64::from(width.min(height)));
        let cells = |scale: f64, side: f64| {
            let along = |edge: f64| ((edge * scale).round().max(1.0) / side).ceil();
            (along(long) * along(short)) as u32
        };
        match *self {
            Self::Squares { max_edge, max_tokens } => {
                let edges = (1..=max_edge.min(long as u32)).rev();
                edges
                    .map(|edge| cells(f64::from(edge) / long, 28.0))
                    .find(|&tokens| tokens <= max_tokens)
                    .unwrap_or(1)
            }
            Self::Tiles { base, .. } if detail == Detail::Low => base,
            Self::Tiles { base, per_tile } => {
                base + per_tile * cells((2048.0 / long).min(768.0 / short).min(1.0), 512.0)
            }
            Self::Patches { multiplier, low, high, original, auto_is_original } => {
                let (budget, max_edge) = match detail {
                    Detail::Low => low,
                    Detail::Original => original,
                    Detail::Auto if auto_is_original => original,
                    _ => high,
                };
                let mut scale = (f64::from(max_edge) / long).min(1.0);
                if cells(scale, 32.0) > budget {
                    scale = (1024.0 * f64::from(budget) / (long * short)).sqrt();
                    // A little more, so that one side is a whole number of patches.
                    let whole =
                        |edge: f64| (edge * scale / 32.0 + 1e-9).floor().max(1.0) / (edge * scale / 32.0);
                    scale *= whole(long).min(whole(short));
                }
                (f64::from(cells(scale, 32.0).min(budget)) * multiplier - 1e-9).ceil() as u32
            }
            Self::Crops if long <= 384.0 => 258,
            Self::Crops => cells(1.0, (short / 1.5).floor().clamp(256.0, 768.0)).saturating_mul(258),
            Self::Levels { low, medium, high, ultra } => match detail {
                Detail::Low => low,
                Detail::Medium => medium,
                Detail::Auto | Detail::High => high,
                Detail::Original => ultra,
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::family::Family;

    #[test]
    fn images_match_the_providers_worked_examples() {
        for (model, size, detail, expected) in [
            ("claude-sonnet-4-6", (1000, 1000), Detail::Auto, 1296),
            ("claude-sonnet-4-6", (1920, 1080), Detail::Auto, 1560),
            ("claude-sonnet-4-6", (3840, 2160), Detail::Auto, 1560),
            ("claude-opus-4-7", (1920, 1080), Detail::Auto, 2691),
            ("claude-opus-4-7", (2160, 3840), Detail::Auto, 4784),
            ("gpt-4o", (1024, 1024), Detail::High, 765),
            ("gpt-4o", (2048, 4096), Detail::Auto, 1105),
            ("gpt-4o", (4096, 8192), Detail::Low, 85),
            ("gpt-5.4", (1024, 1024), Detail::High, 1229),
            ("gpt-5.4", (2048, 2048), Detail::High, 3000),
            ("gemini-2.5-flash", (384, 200), Detail::Auto, 258),
            ("gemini-2.5-flash", (960, 540), Detail::Auto, 6 * 258),
            ("gemini-3-flash-preview", (960, 540), Detail::Auto, 1120),
        ] {
            let family = Family::nearest(Some(model), Default::default()).0;
            assert_eq!(family.image.tokens(size, detail), expected, "{model} {size:?}");
        }
    }
}
