//! The size of each block's own content, for one family.

use ctxscope_core::source::{Body, BodyReader, Sources};
use ctxscope_core::{Availability, Block, BlockId, Kind, Media, Reply, Result, Transcript, parallel};

use crate::family::{Family, Retention};
use crate::media;
use crate::python_json::{Texts, parsed};
use crate::render::Style;

/// Enough for reading ahead to pay, and few enough that a short session keeps every core busy.
const BLOCKS_A_TASK: usize = 64;

#[derive(Debug, Clone, Copy, Default)]
pub struct Size {
    pub tokens: i32,
    /// Blank lines after it cost a token; after punctuation they are free.
    pub ends_in_word: bool,
    /// It rests on an assumption that the measured error does not cover.
    pub guess: Option<Guess>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Guess {
    HiddenText,
    ImageSize,
    PdfText,
    OtherMedia,
    ProviderTool,
}

impl Guess {
    pub const ALL: [Self; 5] =
        [Self::HiddenText, Self::ImageSize, Self::PdfText, Self::OtherMedia, Self::ProviderTool];

    pub fn note(self) -> &'static str {
        match self {
            Self::HiddenText => {
                "Hidden reasoning, and encrypted summaries and results, are sized from the output billed for them, or else from their encrypted length."
            }
            Self::ImageSize => "An image that is only linked to is taken to be 1024 × 1024 pixels.",
            Self::PdfText => {
                "A PDF is sized by its pages at a typical page's cost; one that is only linked to is taken to have one page."
            }
            Self::OtherMedia => "Audio, video and other files are not counted.",
            Self::ProviderTool => {
                "The provider's own tools add text that the request does not show, which is not counted."
            }
        }
    }

    /// Whether it could be off many times over.
    pub fn is_wild(self) -> bool {
        matches!(self, Self::PdfText | Self::OtherMedia)
    }

    /// Whether the count leaves something out altogether.
    pub fn omits(self) -> bool {
        matches!(self, Self::OtherMedia | Self::ProviderTool)
    }
}

pub struct Sizer<'a> {
    pub family: &'a Family,
    pub count: &'a (dyn Fn(&str) -> Result<usize> + Sync),
}

impl Sizer<'_> {
    /// By block; zero for those not `wanted`.
    pub fn sizes(
        &self,
        transcript: &Transcript,
        mut wanted: Vec<bool>,
        sources: &dyn Sources,
    ) -> Result<Vec<Size>> {
        let is_wanted = |reply: &&Reply| reply.blocks.iter().any(|&block| wanted[block]);
        let replies: Vec<&Reply> = transcript.replies.iter().filter(is_wanted).collect();
        replies.iter().flat_map(|reply| &reply.blocks).for_each(|&block| wanted[block] = true);
        let mut sizes = vec![Size::default(); transcript.blocks.len()];
        parallel::try_for_each_chunk(&mut sizes, BLOCKS_A_TASK, |first, sizes| {
            let mut reader = BodyReader::new(sources);
            for (id, size) in (first..).zip(sizes).filter(|&(id, _)| wanted[id]) {
                let block = &transcript.blocks[id];
                *size = self.size(block, reader.text(&block.body)?.into_owned())?;
            }
            Ok(())
        })?;
        for reply in replies.into_iter().filter(|_| self.family.thinking != Retention::Never) {
            self.size_thinking_from_usage(transcript, reply, &mut sizes);
        }
        Ok(sizes)
    }

    pub fn text(&self, text: &str) -> Result<i32> {
        Ok((self.count)(text)? as i32)
    }

    fn texts(&self, texts: Texts) -> Result<i32> {
        texts.iter().map(|text| self.text(text)).sum()
    }

    pub fn size(&self, block: &Block, text: String) -> Result<Size> {
        let (family, name) = (self.family, block.name.as_deref().unwrap_or_default());
        let (style, frame) = (family.style, &family.frame);
        let ends_in_word = text.ends_with(char::is_alphanumeric);
        let is_json = matches!(block.body, Body::Json(_));
        let mut guess = None;
        let tokens = match block.kind {
            Kind::Tool(Availability::Deferred | Availability::Unlogged) => 0,
            Kind::Tool(Availability::Provider) => {
                let known = family.provider_tools.iter().find(|(start, _)| text.starts_with(*start));
                guess = known.is_none().then_some(Guess::ProviderTool);
                known.map_or(0, |(_, &tokens)| tokens)
            }
            Kind::Tool(_) => self.texts(style.tool(&parsed(text)))? + frame.tool,
            Kind::ResponseSchema => self.texts(style.response_schema(&parsed(text)))? + frame.schema,
            Kind::ToolCall => {
                let arguments =
                    if style.keeps_arguments_verbatim() && !is_json { text.into() } else { parsed(text) };
                let fields = arguments.as_object().map_or(0, |fields| fields.len() as i32);
                self.texts(style.call(name, &arguments))? + fields * frame.argument
            }
            Kind::ToolResult { continues: false, .. } => {
                self.texts(style.result(name, &if is_json { parsed(text) } else { text.into() }))?
            }
            Kind::Thinking { .. } if family.thinking == Retention::Never => 0,
            Kind::Thinking { sealed_bytes }
            | Kind::Summary { sealed_bytes }
            | Kind::Sealed { bytes: sealed_bytes } => {
                let sealed = sealed_bytes.saturating_sub(family.sealed.overhead_bytes);
                // Short thinking is shown whole. Otherwise the text is a summary, or there is none.
                if text.is_empty() || f64::from(sealed) > text.len() as f64 * 1.1 + 40.0 {
                    guess = Some(Guess::HiddenText);
                    (f64::from(sealed) / family.sealed.bytes_per_token).round() as i32
                } else {
                    self.text(&text)?
                }
            }
            Kind::Injected { unlogged_bytes } => {
                self.text(&text)? + (f64::from(unlogged_bytes) / family.bytes_per_token).round() as i32
            }
            Kind::Media(media) => {
                guess = match media {
                    Media::Image { size, .. } => size.is_none().then_some(Guess::ImageSize),
                    Media::Pdf { .. } => Some(Guess::PdfText),
                    Media::Other => Some(Guess::OtherMedia),
                };
                media::tokens(media, &family.image, &family.pdf)
            }
            Kind::Text if block.opens_message && block.name.is_some() && style != Style::Claude => {
                self.text(&text)? + self.text(name)? + frame.name
            }
            Kind::Text | Kind::System | Kind::ToolResult { .. } => self.text(&text)?,
        };
        Ok(Size { tokens, ends_in_word, guess })
    }

    /// What a reply billed beyond its visible part is its thinking. Many logs hold an output count from before the
    /// reply ended, so that is believed only if the encrypted length roughly agrees.
    fn size_thinking_from_usage(&self, transcript: &Transcript, reply: &Reply, sizes: &mut [Size]) {
        let (thinking, visible): (Vec<BlockId>, Vec<BlockId>) =
            reply.blocks.iter().partition(|&&block| transcript.blocks[block].is_thinking());
        let sum =
            |blocks: &[BlockId]| blocks.iter().map(|&block| i64::from(sizes[block].tokens)).sum::<i64>();
        let calls =
            visible.iter().filter(|&&block| transcript.blocks[block].kind == Kind::ToolCall).count() as i64;
        let (estimate, frame) = (sum(&thinking), &self.family.frame);
        let framing = calls * i64::from(frame.call)
            + thinking.len() as i64 * i64::from(frame.thinking)
            + i64::from(frame.message);
        let rest = reply.usage.output_tokens as i64 - sum(&visible) - framing;
        let is_hidden = thinking.iter().any(|&block| sizes[block].guess.is_some());
        let total = match reply.usage.reasoning_tokens {
            Some(reported) if reported > 0 => reported as i64,
            _ if is_hidden && (estimate / 2..=estimate * 2 + 30).contains(&rest) => rest,
            _ => return,
        };
        let mut left = total;
        for (index, &block) in thinking.iter().enumerate() {
            let share = if index + 1 == thinking.len() {
                left
            } else {
                total * i64::from(sizes[block].tokens) / estimate.max(1)
            };
            sizes[block].tokens = share.min(1 << 30) as i32;
            left -= share;
        }
    }
}
