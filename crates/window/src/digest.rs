//! What is kept of a request between calls: each part's hashes and size, but not its text.

use std::cell::RefCell;
use std::collections::hash_map::Entry;

use ctxscope_core::budget::{Piece, Slot, Texts, View, WindowOptions};
use ctxscope_core::source::json_text;
use ctxscope_core::{Availability, Block, Body, Error, ErrorCode, Kind, Result, Role};
use ctxscope_import::editing::{Address, Frame, History, Item, Message, Part, Reader};
use ctxscope_tokenize::{Measure, Meter, Size};
use rustc_hash::FxHashMap;

use crate::Window;

/// How many messages back a result's call is looked for.
const CALL_REACH: usize = 256;

/// The caller's history.
pub trait Request {
    /// A message as JSON.
    fn message(&self, index: usize) -> Result<Vec<u8>>;
}

pub struct PartDigest {
    pub piece: Piece,
    pub address: Address,
    blocks: Sized,
}

type Sized = Vec<(Block, Size)>;

#[derive(Default)]
pub struct Digest {
    pub parts: Vec<PartDigest>,
    pub list: (&'static str, usize),
    pub refers_to_server: bool,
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
    /// None until the vocabulary is loaded.
    preamble: Option<Digest>,
    pub messages: Vec<Digest>,
    /// By a piece's source.
    pub origins: Vec<Origin>,
    /// The last patch to the history.
    pub last_items: Vec<Item>,
    /// By content: the text that edits put in.
    made: RefCell<FxHashMap<u64, Sized>>,
}

impl Digests {
    pub fn new(window: &Window, json: String, history: History, earlier: Option<Self>) -> Result<Self> {
        let frame_json = json_text(&mut json.into_bytes()).to_owned();
        let (frame, reader, _) = Frame::read(&frame_json, history, window.model.as_deref())?;
        let model = window.model.clone().or(frame.model.clone());
        let meter = Meter::new(model.as_deref(), frame.settings.api, window.open.clone(), window.tokenizers);
        let earlier = earlier.filter(|earlier| {
            earlier.meter.sizes_like(&meter) && earlier.reader.borrow().reads_like(&reader)
        });
        let (messages, made) = earlier.map(|earlier| (earlier.messages, earlier.made)).unwrap_or_default();
        Ok(Self {
            frame,
            history,
            model,
            meter,
            frame_json,
            reader: reader.into(),
            preamble: None,
            messages,
            origins: Vec::new(),
            last_items: Vec::new(),
            made,
        })
    }

    /// Reads the messages that have changed, and those that were never read.
    pub fn update(
        &mut self,
        request: &dyn Request,
        length: usize,
        changed: &[usize],
        options: &WindowOptions,
    ) -> Result<()> {
        if self.preamble.is_none() {
            let mut preamble = self.digest(self.read(request, None)?, 0, options)?;
            for PartDigest { piece, .. } in
                preamble.parts.iter_mut().filter(|part| matches!(part.piece.kind, Kind::Tool(_)))
            {
                piece.is_editable = piece.name.as_deref().is_some_and(|name| self.frame.is_deferrable(name));
            }
            self.preamble = Some(preamble);
        }
        self.messages.truncate(length);
        let known = self.messages.len();
        for index in changed.iter().copied().filter(|&index| index < known).chain(known..length) {
            let digest = self.digest(self.read(request, Some(index))?, index, options)?;
            match self.messages.get_mut(index) {
                Some(old) => *old = digest,
                None => self.messages.push(digest),
            }
        }
        Ok(())
    }

    fn read(&self, request: &dyn Request, index: Option<usize>) -> Result<Message> {
        match index {
            Some(index) => self.parse(request.message(index)?, index),
            None => Ok(Frame::read(&self.frame_json, self.history, self.model.as_deref())?.2),
        }
    }

    fn parse(&self, mut json: Vec<u8>, index: usize) -> Result<Message> {
        self.reader.borrow_mut().message(json_text(&mut json), index)
    }

    fn digest(&self, message: Message, index: usize, options: &WindowOptions) -> Result<Digest> {
        let mut parts = Vec::with_capacity(message.parts.len());
        for mut part in message.parts {
            self.name_result(&mut part, index);
            let text = part.text();
            let mut piece = Piece::new(
                &part.blocks.iter().map(|(block, _)| block).collect::<Vec<_>>(),
                &text,
                part.identity,
            );
            piece.is_editable &= part.address.is_rewritable() && !message.is_anchor;
            piece.is_anchor |= message.is_anchor;
            options.mark(&mut piece, &text);
            parts.push(PartDigest { piece, address: part.address, blocks: self.sized(part)? });
        }
        // Thinking can be empty and unsigned, so it is known by what it led to.
        for place in (1..parts.len()).rev() {
            if parts[place - 1].piece.is_thinking() {
                parts[place - 1].piece.content ^= parts[place].piece.content.rotate_left(1);
            }
        }
        Ok(Digest {
            parts,
            list: message.list,
            refers_to_server: message.refers_to_server,
            marker: message.marker,
        })
    }

    /// A result is named after its call, which is in an earlier message.
    fn name_result(&self, part: &mut Part, index: usize) {
        let Some(id) = part.blocks[0].0.call_id.clone().filter(|_| part.blocks[0].0.role == Role::Tool)
        else {
            return;
        };
        let earlier = self.messages[..index.min(self.messages.len())]
            .iter()
            .rev()
            .take(CALL_REACH)
            .flat_map(|message| &message.parts);
        let call = earlier
            .map(|part| &part.piece)
            .find(|piece| piece.kind == Kind::ToolCall && piece.call_id.as_ref() == Some(&id));
        for (block, _) in part.blocks.iter_mut().filter(|(block, _)| !matches!(block.kind, Kind::Tool(_))) {
            block.name = call.and_then(|call| call.name.clone()).or(block.name.take());
        }
    }

    fn sized(&self, part: Part) -> Result<Sized> {
        let size = |(block, text): (Block, String)| {
            let size = self.meter.size(&block, text)?;
            Ok((Block { body: Body::Inline("".into()), ..block }, size))
        };
        part.blocks.into_iter().map(size).collect()
    }

    pub fn of(&self, message: Option<usize>) -> &Digest {
        message.map_or(self.preamble.as_ref().expect("it was updated"), |index| &self.messages[index])
    }

    /// None without a cache marker; else whether one asks for the long lifetime.
    pub fn marker(&self) -> Option<bool> {
        self.messages.iter().chain(&self.preamble).filter_map(|message| message.marker).max()
    }

    pub fn part(&self, source: usize) -> &PartDigest {
        let (message, part) = self.origins[source];
        &self.of(message).parts[part]
    }

    /// The request's pieces, in order. They are not measured yet.
    pub fn pieces(&mut self) -> Vec<Piece> {
        let origins = |message| (0..self.of(message).parts.len()).map(move |part| (message, part));
        let mut history: Vec<Origin> = (0..self.messages.len()).map(Some).flat_map(origins).collect();
        // The server ignores what precedes a compaction block that it wrote itself.
        let is_compaction = |&(message, part): &Origin| {
            let piece = &self.of(message).parts[part].piece;
            matches!(piece.kind, Kind::Summary { .. }) && piece.role == Role::Assistant
        };
        let ignored = history.iter().rposition(is_compaction).unwrap_or(0);
        history.splice(..ignored, origins(None));
        self.origins = history;
        let piece = |(source, &(message, _)): (usize, &Origin)| Piece {
            source,
            message: message.unwrap_or(usize::MAX),
            ..self.part(source).piece.clone()
        };
        self.origins.iter().enumerate().map(piece).collect()
    }

    /// Sets the view's sizes to what a count of the request that it stands for would give.
    pub fn measure(&self, request: &dyn Request, view: &mut View, unsized_tokens: i32) -> Result<Measure> {
        let mut made = self.made.borrow_mut();
        for slot in view.slots.iter().filter(|slot| slot.made.is_some()) {
            if let Entry::Vacant(entry) = made.entry(slot.key.0) {
                entry.insert(self.size_made(request, slot)?);
            }
        }
        let deferred = Block { kind: Kind::Tool(Availability::Deferred), ..Block::text(Role::System) };
        let deferred = [(deferred, Size::default())];
        let blocks_of = |slot: &Slot| match slot.made {
            _ if slot.piece.kind == deferred[0].0.kind => &deferred[..],
            Some(_) => &made[&slot.key.0][..],
            None => &self.part(slot.piece.source).blocks[..],
        };
        let blocks = view.slots.iter().enumerate().flat_map(|(place, slot)| {
            let opens = !slot.piece.is_instruction()
                && (place == 0 || view.slots[place - 1].piece.message != slot.piece.message);
            blocks_of(slot)
                .iter()
                .enumerate()
                .map(move |(index, (block, size))| (block, *size, opens && index == 0))
        });
        let measure = self.meter.add_up(blocks, &self.frame.settings, unsized_tokens)?;
        let mut tokens = measure.tokens.iter();
        let sizes: Vec<i64> =
            view.slots.iter().map(|slot| tokens.by_ref().take(blocks_of(slot).len()).sum()).collect();
        view.measure(sizes.into_iter());
        view.overhead = measure.overhead;
        Ok(measure)
    }

    /// By reading the text as the request will spell it.
    fn size_made(&self, request: &dyn Request, slot: &Slot) -> Result<Sized> {
        let text = slot.made.as_deref().unwrap_or_default();
        let origin = (!slot.is_inserted).then(|| self.origins[slot.piece.source]);
        let part = match origin {
            Some((Some(index), _)) => {
                let address = self.part(slot.piece.source).address;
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
            Some((None, _)) => self.part(slot.piece.source).blocks[0].0.clone(),
            None => {
                let joins_system = slot.piece.role == Role::System && self.frame.has_system_field();
                Block { opens_message: !joins_system, ..Block::text(slot.piece.role) }
            }
        };
        Ok(vec![(part.clone(), self.meter.size(&part, text.to_owned())?)])
    }

    /// Forgets the sizes of texts that are no longer in use.
    pub fn sweep(&self, view: &View) {
        let mut made = self.made.borrow_mut();
        if made.len() > view.slots.len() {
            *made = view.slots.iter().filter_map(|slot| made.remove_entry(&slot.key.0)).collect();
        }
    }
}

fn changed() -> Error {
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
            _ => self.digests.read(self.request, index)?,
        };
        last.insert((index, message)).1.parts.get(part).map(Part::text).ok_or_else(changed)
    }

    fn count(&self, text: &str) -> Result<i64> {
        self.digests.meter.count(text).map(|tokens| tokens as i64)
    }
}
