//! Random conversations in each API's spelling: every change is found where it is, and nothing else is one.

use ctxscope_cache::ChangeKind::{self, *};
use ctxscope_cache::Diff;
use ctxscope_core::cache_rules::Tier;
use ctxscope_fixtures::{Seeded, marker, merged, text};
use serde_json::{Value, json};

use crate::inspect::diff;
use crate::spellings::{Conversation, SPELLINGS, Spelling, Tool, Turn};

/// Old and new words, and the kind of change if it is more than an edit.
const REWORDINGS: [(&str, &str, Option<ChangeKind>); 5] = [
    ("yes", "no", None),
    ("2027-01-02T10:15:00Z", "2027-01-02T10:16:30Z", Some(Timestamp)),
    ("0b9e4c1a-77d2-4c0e-9f55-3a1d2e6b8c90", "7c1f0d2e-1a3b-4d5c-8e7f-9a0b1c2d3e4f", Some(Uuid)),
    ("step 9", "step 10", Some(Counter)),
    ("a b", "a\n b", Some(Whitespace)),
];

struct Case {
    spelling: &'static Spelling,
    name: String,
    random: Seeded,
    conversation: Conversation,
    /// The ones to change.
    turn: usize,
    tool: usize,
}

fn cases(seeds: u64) -> impl Iterator<Item = Case> {
    SPELLINGS.iter().flat_map(move |spelling| {
        (1..=seeds).map(move |seed| {
            let mut random = Seeded::new(seed);
            let conversation = Conversation::random(&mut random);
            let (turn, tool) =
                (random.below(conversation.turns.len()), random.below(conversation.tools.len()));
            Case {
                spelling,
                name: format!("{}, seed {seed}", spelling.name),
                random,
                conversation,
                turn,
                tool,
            }
        })
    })
}

impl Case {
    fn edited(&self, edit: impl FnOnce(&mut Conversation)) -> Value {
        let mut conversation = self.conversation.clone();
        edit(&mut conversation);
        (self.spelling.request)(&conversation)
    }

    fn request(&self) -> Value {
        (self.spelling.request)(&self.conversation)
    }

    #[track_caller]
    fn assert_found(&self, found: &Diff, tier: Tier, kind: ChangeKind, path: &str) {
        let expected = (false, Some(tier), Some(kind), Some(path));
        assert_eq!(
            (found.prefix_kept, found.tier, found.kind, found.path.as_deref()),
            expected,
            "{}",
            self.name
        );
        assert!(found.lost_tokens > 0, "{}", self.name);
    }

    /// Makes each rewording in the middle of the text that `place` picks. `edit` is the kind of a plain one there.
    fn reword(
        &mut self,
        place: impl Fn(&mut Conversation) -> &mut String,
        tier: Tier,
        edit: ChangeKind,
        path: &str,
    ) {
        let original = place(&mut self.conversation).clone();
        let words: Vec<&str> = original.split(' ').collect();
        for (old, new, kind) in REWORDINGS {
            let (head, tail) = words.split_at(1 + self.random.below(words.len() - 1));
            let (head, tail) = (head.join(" ") + " ", tail.join(" "));
            let [before, after] =
                [old, new].map(|middle| self.edited(|copy| *place(copy) = format!("{head}{middle} {tail}")));
            let found = diff(before, after);
            self.assert_found(&found, tier, kind.unwrap_or(edit), path);
            let shared = old.bytes().zip(new.bytes()).take_while(|(old, new)| old == new).count();
            assert_eq!(found.offset, Some(head.encode_utf16().count() + shared), "{}: {path}", self.name);
        }
    }
}

#[test]
fn a_change_to_any_text_is_found_at_its_path_and_offset_with_its_tier_and_kind() {
    for mut case in cases(12) {
        let Case { spelling, turn, tool, .. } = case;
        let description = format!("{}.{}", spelling.tool(tool), spelling.description);
        case.reword(|it| &mut it.system, Tier::System, SystemEdited, spelling.system);
        case.reword(|it| &mut it.tools[tool].description, Tier::Tools, ToolEdited, &description);
        case.reword(
            |it| &mut it.turns[turn].question,
            Tier::Messages,
            HistoryEdited,
            &spelling.part(turn, 0),
        );
        case.reword(|it| &mut it.turns[turn].result, Tier::Messages, HistoryEdited, &spelling.part(turn, 2));
    }
}

#[test]
fn a_change_to_the_tools_or_the_history_is_found_at_its_path_with_its_tier_and_kind() {
    for mut case in cases(12) {
        let Case { spelling, turn, tool, .. } = case;
        let extra = Tool::random(&mut case.random, 9);
        let end = case.conversation.tools.len();
        let swapped = json!({ "b": turn, "a": case.conversation.turns[turn].arguments["a"] });
        for (after, tier, kind, path) in [
            (
                case.edited(|it| it.tools.insert(tool, extra.clone())),
                Tier::Tools,
                ToolAdded,
                spelling.tool(tool),
            ),
            (case.edited(|it| it.tools.push(extra)), Tier::Tools, ToolAdded, spelling.tool(end)),
            (case.edited(|it| drop(it.tools.remove(tool))), Tier::Tools, ToolRemoved, spelling.tool(tool)),
            (case.edited(|it| it.tools.rotate_left(1)), Tier::Tools, ToolsReordered, spelling.tool(0)),
            (
                case.edited(|it| it.turns[turn].arguments = swapped),
                Tier::Messages,
                KeyOrder,
                spelling.part(turn, 1),
            ),
            (
                case.edited(|it| drop(it.turns.remove(turn))),
                Tier::Messages,
                HistoryTrimmed,
                spelling.message(turn, 0),
            ),
        ] {
            case.assert_found(&diff(case.request(), after), tier, kind, &path);
        }
    }
}

#[test]
fn another_setting_or_model_is_found() {
    for case in cases(12) {
        let (request, (setting, setting_path)) = (case.request(), case.spelling.setting);
        let smaller = format!("{}-mini", request["model"].as_str().unwrap());
        for (fields, tier, path) in [
            (serde_json::from_str(setting).unwrap(), Tier::Settings, setting_path),
            (json!({ "model": smaller }), Tier::Model, "model"),
        ] {
            let found = diff(&request, merged(&request, fields));
            assert_eq!((found.tier, found.path.as_deref()), (Some(tier), Some(path)), "{}", case.name);
        }
    }
}

fn reverse_keys_of_each(objects: &mut Value) {
    for object in objects.as_array_mut().unwrap() {
        *object = object.as_object().unwrap().clone().into_iter().rev().collect();
    }
}

/// Indented, and in ASCII.
fn respelled(request: &Value) -> String {
    let spell = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    format!("{request:#}").encode_utf16().map(spell).collect()
}

fn mark_any_block(request: &mut Value, random: &mut Seeded) {
    let length = |field: &str| request[field].as_array().unwrap().len();
    let mut blocks = vec!["/system/0".to_owned()];
    blocks.extend((0..length("tools")).map(|index| format!("/tools/{index}")));
    blocks.extend((0..length("messages")).map(|index| format!("/messages/{index}/content/0")));
    request.pointer_mut(&blocks[random.below(blocks.len())]).unwrap()["cache_control"] = marker();
}

/// What only Anthropic's cache has rules for, and takes no notice of.
fn vary_for_anthropic(case: &mut Case, before: &mut Value, after: &mut Value) {
    mark_any_block(before, &mut case.random);
    mark_any_block(after, &mut case.random);
    before["system"] = case.conversation.system.clone().into();
    after["tool_choice"] = json!({ "type": "auto" });
    after["output_config"] = json!({ "effort": "high" });
    after["model"] = "claude-sonnet-4-6-20260217".into();
    let deferred = json!({ "name": "later", "input_schema": { "type": "object" }, "defer_loading": true });
    after["tools"].as_array_mut().unwrap().insert(case.random.below(2), deferred);
    let header = format!("x-anthropic-billing-header: cch={}", case.random.below(100));
    after["system"].as_array_mut().unwrap().insert(0, text(&header));
}

#[test]
fn appending_moving_a_marker_respelling_json_and_unhashed_fields_raise_no_alarm() {
    for mut case in cases(25) {
        let next = Turn::random(&mut case.random, 8);
        let mut before = case.request();
        let unhashed = json!({ "temperature": 0.3, "stream": true, "metadata": { "user_id": case.name } });
        let mut after = merged(&case.edited(|it| it.turns.push(next)), unhashed);
        reverse_keys_of_each(&mut after[case.spelling.history.0]);
        reverse_keys_of_each(&mut after["tools"]);
        if case.spelling.name == "anthropic" {
            vary_for_anthropic(&mut case, &mut before, &mut after);
        }
        let Diff { prefix_kept, tier, kind, path, offset, lost_tokens, .. } = diff(before, respelled(&after));
        assert_eq!(
            (prefix_kept, tier, kind, path, offset, lost_tokens),
            (true, None, None, None, None, 0),
            "{}",
            case.name
        );
    }
}
