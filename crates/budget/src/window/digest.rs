//! What is kept of a request between calls: each part's hashes and size, but not its text.

use std::cell::RefCell;
use std::collections::hash_map::Entry;

use ctxscope_core::source::{Body, json_text};
use ctxscope_core::{Api, Availability, Block, Error, ErrorCode, Kind, Result, Role};
use ctxscope_import::editing::{Address, Frame, History, Message, Part, Reader};
use ctxscope_tokenize::{Measure, Meter, Size};
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

use crate::options::WindowOptions;
use crate::piece::{Piece, Texts};
use crate::view::View;
use crate::window::request::Request;
use crate::window::settings::WindowSettings;

/// How many messages back a result's call is looked for.
const CALL_REACH: usize = 256;
/// About what is held for a message, and for each byte of the frame.
const MESSAGE_BYTES: usize = 700;
const BYTES_A_FRAME_BYTE: usize = 8;

type SizedBlocks = Vec<(Block, Size)>;

#[derive(Default)]
pub struct Digest {
    /// Of the message's JSON.
    hash: u64,
    pub pieces: Vec<Piece>,
    /// By piece.
    blocks: Vec<SizedBlocks>,
    pub list: (&'static str, usize),
    refers_to_server: bool,
    marker: Option<bool>,
}

/// A piece's message, or None for the frame; and its part there.
pub type Origin = (Option<usize>, usize);

pub struct Digests {
    pub frame: Frame,
    pub history: History,
    pub model: Option<String>,
    pub meter: Meter,
    frame_json: String,
    reader: RefCell<Reader>,
    /// The tools and the system prompt.
    preamble: Digest,
    pub messages: Vec<Digest>,
    /// By a piece's source.
    pub origins: Vec<Origin>,

    /// By content: the text that edits put in.
    made: RefCell<FxHashMap<u64, SizedBlocks>>,
}

impl Digests {
    /// Reads what differs from the request that `earlier` is of.
    pub async fn read(
        settings: &WindowSettings,
        request: &dyn Request,
        earlier: Option<Box<Self>>,
    ) -> Result<Box<Self>> {
        let mut digests = match earlier {
            Some(earlier) if request.is_unchanged(None) => earlier,
            earlier => Box::new(Self::of_frame(settings, request, earlier).await?),
        };
        digests.read_messages(request, &settings.options)?;
        digests.origins = digests.origins_in_prompt();
        Ok(digests)
    }

    /// It keeps the earlier digests of messages, unless the new frame changes how they are read or sized.
    async fn of_frame(
        settings: &WindowSettings,
        request: &dyn Request,
        earlier: Option<Box<Self>>,
    ) -> Result<Self> {
        let (counting, history) = (&settings.counting, request.history());
        let frame_json = json_text(&mut request.frame()?.into_bytes()).to_owned();
        let (frame, reader, _) = Frame::read(&frame_json, history, counting.model.as_deref())?;
        let meter = counting.meter(frame.model.as_deref(), frame.settings.api);
        meter.load().await?;
        let earlier = earlier.filter(|earlier| {
            earlier.meter.sizes_like(&meter) && earlier.reader.borrow().reads_like(&reader)
        });
        let (messages, made) = earlier.map(|earlier| (earlier.messages, earlier.made)).unwrap_or_default();
        let mut digests = Self {
            model: counting.model.clone().or(frame.model.clone()),
            frame,
            history,
            meter,
            frame_json,
            reader: reader.into(),
            preamble: Digest::default(),
            messages,
            origins: Vec::new(),
            made,
        };
        digests.preamble = digests.digest(digests.reread(request, None)?, 0, &settings.options)?;
        for piece in digests.preamble.pieces.iter_mut().filter(|piece| matches!(piece.kind, Kind::Tool(_))) {
            piece.is_editable = piece.name.as_deref().is_some_and(|name| digests.frame.is_deferrable(name));
        }
        Ok(digests)
    }

    fn read_messages(&mut self, request: &dyn Request, options: &WindowOptions) -> Result<()> {
        self.messages.truncate(request.message_count());
        for index in 0..request.message_count() {
            let known = self.messages.get(index).map(|digest| digest.hash);
            if known.is_some() && request.is_unchanged(Some(index)) {
                continue;
            }
            let json = request.message(index)?;
            let hash = xxh3_64(&json);
            if known == Some(hash) {
                continue;
            }
            let digest = Digest { hash, ..self.digest(self.parse(json, index)?, index, options)? };
            match self.messages.get_mut(index) {
                Some(old) => *old = digest,
                None => self.messages.push(digest),
            }
        }
        Ok(())
    }

    fn origins_in_prompt(&self) -> Vec<Origin> {
        let origins = |message| (0..self.of(message).pieces.len()).map(move |place| (message, place));
        let mut history: Vec<Origin> = (0..self.messages.len()).map(Some).flat_map(origins).collect();
        // The server ignores what precedes a compaction block that it wrote itself.
        let is_compaction = |&(message, place): &Origin| {
            let piece = &self.of(message).pieces[place];
            matches!(piece.kind, Kind::Summary { .. }) && piece.role == Role::Assistant
        };
        let ignored = history.iter().rposition(is_compaction).unwrap_or(0);
        history.splice(..ignored, origins(None));
        history
    }

    fn of(&self, message: Option<usize>) -> &Digest {
        message.map_or(&self.preamble, |index| &self.messages[index])
    }

    /// As the request has it.
    pub fn piece(&self, source: usize) -> &Piece {
        let (message, place) = self.origins[source];
        &self.of(message).pieces[place]
    }

    fn blocks(&self, source: usize) -> &[(Block, Size)] {
        let (message, place) = self.origins[source];
        &self.of(message).blocks[place]
    }

    /// The request's pieces, in order. They are not measured yet.
    pub fn pieces(&self) -> impl Iterator<Item = Piece> {
        self.origins.iter().enumerate().map(|(source, &(message, _))| Piece {
            source,
            message: message.unwrap_or(usize::MAX),
            ..self.piece(source).clone()
        })
    }

    pub fn api(&self) -> Api {
        let first = self.messages.first().and_then(|message| message.pieces.first());
        self.frame.api(first.map(|piece| piece.role))
    }

    /// Through what the server holds part of the context, if it does.
    pub fn server_held(&self) -> Option<&'static str> {
        let refers_to_item = self.messages.iter().any(|message| message.refers_to_server);
        self.frame.server_held.or(refers_to_item.then_some("an item_reference"))
    }

    pub fn bytes(&self) -> usize {
        MESSAGE_BYTES * self.messages.len() + BYTES_A_FRAME_BYTE * self.frame_json.len()
    }

    fn reread(&self, request: &dyn Request, index: Option<usize>) -> Result<Message> {
        match index {
            Some(index) => self.parse(request.message(index)?, index),
            None => Ok(Frame::read(&self.frame_json, self.history, self.model.as_deref())?.2),
        }
    }

    fn parse(&self, mut json: Vec<u8>, index: usize) -> Result<Message> {
        self.reader.borrow_mut().message(json_text(&mut json), index)
    }

    fn digest(&self, message: Message, index: usize, options: &WindowOptions) -> Result<Digest> {
        let (mut pieces, mut blocks): (Vec<Piece>, _) = (Vec::new(), Vec::new());
        for mut part in message.parts {
            self.name_result(&mut part, index);
            let text = part.text();
            let own: Vec<&Block> = part.blocks.iter().map(|(block, _)| block).collect();
            let mut piece = Piece { address: part.address, ..Piece::new(&own, &text, part.identity) };
            piece.is_editable &= part.address.is_rewritable() && !message.is_anchor;
            piece.is_anchor |= message.is_anchor;
            options.mark(&mut piece, &text);
            pieces.push(piece);
            blocks.push(self.sized(part)?);
        }
        // Thinking can be empty and unsigned, so it is known by what it led to.
        for place in (1..pieces.len()).rev() {
            if pieces[place - 1].is_thinking() {
                pieces[place - 1].key.0 ^= pieces[place].content().rotate_left(1);
            }
        }
        let Message { list, refers_to_server, marker, .. } = message;
        Ok(Digest { hash: 0, pieces, blocks, list, refers_to_server, marker })
    }

    /// A result is named after its call, which is in an earlier message.
    fn name_result(&self, part: &mut Part, index: usize) {
        let Some(id) = part.blocks[0].0.call_id.clone().filter(|_| part.blocks[0].0.role == Role::Tool)
        else {
            return;
        };
        let mut earlier = self.messages[..index.min(self.messages.len())]
            .iter()
            .rev()
            .take(CALL_REACH)
            .flat_map(|message| &message.pieces);
        let call = earlier.find(|piece| piece.kind == Kind::ToolCall && piece.call_id.as_ref() == Some(&id));
        for (block, _) in part.blocks.iter_mut().filter(|(block, _)| !matches!(block.kind, Kind::Tool(_))) {
            block.name = call.and_then(|call| call.name.clone()).or(block.name.take());
        }
    }

    fn sized(&self, part: Part) -> Result<SizedBlocks> {
        let size = |(block, text): (Block, String)| {
            let size = self.meter.size(&block, text)?;
            Ok((Block { body: Body::Inline("".into()), ..block }, size))
        };
        part.blocks.into_iter().map(size).collect()
    }

    /// None without a cache marker; else whether one asks for the long lifetime.
    pub fn marker(&self) -> Option<bool> {
        self.messages.iter().chain([&self.preamble]).filter_map(|message| message.marker).max()
    }

    /// Sets the view's sizes to what a count of the request that it stands for would give.
    pub fn measure(&self, request: &dyn Request, view: &mut View, unsized_tokens: i32) -> Result<Measure> {
        let mut made = self.made.borrow_mut();
        for piece in view.pieces.iter().filter(|piece| piece.made.is_some()) {
            if let Entry::Vacant(entry) = made.entry(piece.key.0) {
                entry.insert(self.size_made(request, piece)?);
            }
        }
        let deferred = Block { kind: Kind::Tool(Availability::Deferred), ..Block::text(Role::System) };
        let deferred = [(deferred, Size::default())];
        let blocks_of = |piece: &Piece| match piece.made {
            _ if piece.kind == deferred[0].0.kind => &deferred[..],
            Some(_) => &made[&piece.key.0][..],
            None => self.blocks(piece.source),
        };
        let blocks = view.pieces.iter().enumerate().flat_map(|(place, piece)| {
            let opens =
                !piece.is_instruction() && (place == 0 || view.pieces[place - 1].message != piece.message);
            blocks_of(piece)
                .iter()
                .enumerate()
                .map(move |(index, (block, size))| (block, *size, opens && index == 0))
        });
        let measure = self.meter.add_up(blocks, &self.frame.settings, unsized_tokens)?;
        let mut tokens = measure.tokens.iter();
        let sizes: Vec<i64> =
            view.pieces.iter().map(|piece| tokens.by_ref().take(blocks_of(piece).len()).sum()).collect();
        view.measure(sizes.into_iter());
        view.overhead = measure.overhead;
        Ok(measure)
    }

    /// By reading the text as the request will spell it.
    fn size_made(&self, request: &dyn Request, piece: &Piece) -> Result<SizedBlocks> {
        let text = piece.made.as_deref().unwrap_or_default();
        let origin = (!piece.is_inserted).then(|| self.origins[piece.source]);
        let part = match origin {
            Some((Some(index), _)) => {
                let address = piece.address;
                let patch = Address::patch(self.messages[index].list, &[(address, Some(text))])
                    .ok_or_else(changed)?;
                let parts = self
                    .parse(
                        patch
                            .apply(json_text(&mut request.message(index)?))
                            .map_err(|_| changed())?
                            .into_bytes(),
                        index,
                    )?
                    .parts;
                let mut part =
                    parts.into_iter().find(|part| part.address.index == address.index).ok_or_else(changed)?;
                self.name_result(&mut part, index);
                return self.sized(part);
            }
            Some((None, _)) => self.blocks(piece.source)[0].0.clone(),
            None => {
                let joins_system = piece.role == Role::System && self.frame.has_system_field();
                Block { opens_message: !joins_system, ..Block::text(piece.role) }
            }
        };
        Ok(vec![(part.clone(), self.meter.size(&part, text.to_owned())?)])
    }

    /// Forgets the sizes of texts that are no longer in use.
    pub fn sweep(&self, view: &View) {
        let mut made = self.made.borrow_mut();
        if made.len() > view.pieces.len() {
            *made = view.pieces.iter().filter_map(|piece| made.remove_entry(&piece.key.0)).collect();
        }
    }
}

pub fn changed() -> Error {
    Error::new(ErrorCode::BadInput, "The request was changed while it was being fitted.")
}

/// Reads a piece's text from the caller's request again.
pub struct Rereader<'a> {
    digests: &'a Digests,
    request: &'a dyn Request,
    /// Pieces are mostly wanted in order.
    last: RefCell<Option<(Option<usize>, Message)>>,
}

impl<'a> Rereader<'a> {
    pub fn new(digests: &'a Digests, request: &'a dyn Request) -> Self {
        Self { digests, request, last: RefCell::default() }
    }
}

impl Texts for Rereader<'_> {
    fn text(&self, source: usize) -> Result<String> {
        let (index, part) = self.digests.origins[source];
        let mut last = self.last.borrow_mut();
        let message = match last.take() {
            Some((held, message)) if held == index => message,
            _ => self.digests.reread(self.request, index)?,
        };
        last.insert((index, message)).1.parts.get(part).map(Part::text).ok_or_else(changed)
    }

    fn count(&self, text: &str) -> Result<i64> {
        self.digests.meter.count(text).map(|tokens| tokens as i64)
    }
}
