//! A coding agent's session: it looks into slow checkouts in a shop that does not exist.

use std::collections::BTreeMap;

use ctxscope_core::Result;
use ctxscope_tokenize::Counting;
use serde_json::{Value, json};

use crate::file::{Files, MemoryFile};
use crate::run::Run;
use crate::samples::dice::{Dice, timestamp};

const PROMPTS: [&str; 8] = [
    "Checkout has been slow since Tuesday's release. Find out why.",
    "Does the same happen in the payment service?",
    "Fix it, and keep the public API as it is.",
    "Add a test that would have caught this.",
    "The staging numbers still look high. Have another look.",
    "Cache the tax table as well.",
    "Run the whole suite and fix what broke.",
    "Write up what changed for the release notes.",
];
const AREAS: [&str; 8] = ["cart", "pricing", "tax", "inventory", "payment", "shipping", "coupon", "order"];
/// 2026-09-01, 09:00 UTC.
const START: i64 = 1_788_253_200;
const CALLS_A_TURN: usize = 12;
const COMPACT_BEFORE_TURN: usize = 5;
/// The user steps away for longer than the cache lives.
const PAUSE_BEFORE_TURNS: [usize; 2] = [3, 7];
const PAUSE_SECONDS: i64 = 1_080;
/// What a real agent and its sub-agent would send but not log.
const UNLOGGED_TOKENS: i64 = 19_400;
const SUBAGENT_UNLOGGED_TOKENS: i64 = 9_800;

/// It is written twice: its usage is made up from a count of the first.
pub async fn sample() -> Result<MemoryFile> {
    let draft = Run::open(Files::single(Session::write(Vec::new())), &Counting::default()).await?;
    Ok(Session::write(draft.report(None, false)?.calls.iter().map(|call| call.counted).collect()))
}

struct Session {
    lines: Vec<String>,
    /// By call.
    counted: Vec<i64>,
    dice: Dice,
    calls: usize,
    seconds: i64,
    is_cold: bool,
    agent: Option<&'static str>,
    /// By agent: its last record, and its last billed input.
    last_records: BTreeMap<Option<&'static str>, String>,
    last_bills: BTreeMap<Option<&'static str>, i64>,
}

impl Session {
    fn write(counted: Vec<i64>) -> MemoryFile {
        let mut session = Self {
            lines: Vec::new(),
            counted,
            dice: Dice(7),
            calls: 0,
            seconds: START,
            is_cold: false,
            agent: None,
            last_records: BTreeMap::new(),
            last_bills: BTreeMap::new(),
        };
        for (turn, prompt) in PROMPTS.into_iter().enumerate() {
            session.turn(turn, prompt);
        }
        MemoryFile::new("sample.jsonl", session.lines.join("\n"))
    }

    fn turn(&mut self, turn: usize, prompt: &str) {
        if turn == COMPACT_BEFORE_TURN {
            self.compact();
        }
        self.is_cold = PAUSE_BEFORE_TURNS.contains(&turn);
        if self.is_cold {
            self.seconds += PAUSE_SECONDS;
        }
        self.record(user(prompt.into()));
        if turn == 0 {
            let memory = self.notes(90);
            self.record(
                json!({"type": "attachment", "attachment": {"type": "nested_memory", "content": memory}}),
            );
        }
        for step in 1..CALLS_A_TURN {
            if (turn, step) == (1, 3) { self.delegate() } else { self.work(turn * CALLS_A_TURN + step) }
        }
        let answer = self.notes(18);
        self.reply(vec![json!({"type": "text", "text": answer})]);
    }

    fn work(&mut self, step: usize) {
        let path = format!("src/{}/{}.ts", self.dice.pick(&AREAS), self.dice.pick(&AREAS));
        let (id, result) = if step == 7 {
            (
                self.call("mcp__logs__search", json!({"query": "service:checkout level:warn", "hours": 48})),
                self.log(820),
            )
        } else if step == 39 {
            (self.call("Read", json!({"file_path": "package-lock.json"})), self.code(640))
        } else if step.is_multiple_of(9) {
            let command = format!("npm test -- {}", self.dice.pick(&AREAS));
            let id = self.call("Bash", json!({"command": command}));
            let lines = self.dice.from(20, 90);
            (id, self.log(lines))
        } else if step > 24 && step.is_multiple_of(2) {
            let (old, lines) = (self.code(6), self.dice.from(10, 30));
            let edit = json!({"file_path": path, "old_string": old, "new_string": self.code(lines)});
            (self.call("Edit", edit), "Updated.".into())
        } else {
            let (id, lines) = (self.call("Read", json!({"file_path": path})), self.dice.from(15, 120));
            (id, self.code(lines))
        };
        self.record(tool_result(&id, &result));
    }

    fn delegate(&mut self) {
        let task = "Trace one checkout through the payment service and report where the time goes.";
        let id = self.call("Agent", json!({"subagent_type": "Explore", "prompt": task}));
        self.agent = Some("a1");
        self.record(user(task.into()));
        for step in 10..24 {
            self.work(step);
        }
        let answer = self.notes(25);
        self.reply(vec![json!({"type": "text", "text": answer})]);
        let mut result = tool_result(&id, &answer);
        result["toolUseResult"] = json!({"agentId": self.agent.take()});
        self.record(result);
    }

    fn compact(&mut self) {
        self.last_records.remove(&None);
        self.record(
            json!({"type": "system", "subtype": "compact_boundary", "compactMetadata": {"trigger": "auto"}}),
        );
        let mut summary = user(self.notes(170).into());
        summary["isCompactSummary"] = true.into();
        self.record(summary);
    }

    /// Returns the call's ID.
    fn call(&mut self, tool: &str, input: Value) -> String {
        let (id, mut content) = (format!("call-{}", self.calls), Vec::new());
        if self.dice.below(3) == 0 {
            let lines = self.dice.from(8, 30);
            content.push(json!({"type": "thinking", "thinking": self.notes(lines)}));
        }
        content.push(json!({"type": "tool_use", "id": id, "name": tool, "input": input}));
        self.reply(content);
        id
    }

    fn reply(&mut self, content: Vec<Value>) {
        let unlogged = if self.agent.is_some() { SUBAGENT_UNLOGGED_TOKENS } else { UNLOGGED_TOKENS };
        let billed = self.counted.get(self.calls).unwrap_or(&0) + unlogged + 12 * self.calls as i64;
        let read = match self.last_bills.insert(self.agent, billed).unwrap_or(0) {
            _ if self.is_cold => 0,
            previous if previous <= billed => previous,
            _ => UNLOGGED_TOKENS,
        };
        let usage = json!({
            "input_tokens": 3,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": billed - read - 3,
            "output_tokens": 60 + json!(content).to_string().len().div_ceil(3),
        });
        let id = format!("reply-{}", self.calls);
        let message = json!({"id": id, "model": "claude-opus-4-6", "role": "assistant", "content": content, "usage": usage});
        self.record(json!({"type": "assistant", "message": message}));
        self.calls += 1;
        self.is_cold = false;
    }

    fn record(&mut self, mut record: Value) {
        let uuid = format!("record-{}", self.lines.len());
        self.seconds += 7;
        record["parentUuid"] = self.last_records.insert(self.agent, uuid.clone()).into();
        record["uuid"] = uuid.into();
        record["sessionId"] = "sample".into();
        record["isSidechain"] = self.agent.is_some().into();
        record["agentId"] = self.agent.into();
        record["timestamp"] = timestamp(self.seconds).into();
        self.lines.push(record.to_string());
    }

    fn text(&mut self, lines: u64, line: impl Fn(&mut Dice, u64) -> String) -> String {
        (1..=lines).map(|number| line(&mut self.dice, number)).collect::<Vec<_>>().join("\n")
    }

    fn notes(&mut self, lines: u64) -> String {
        self.text(lines, |dice, _| {
            let (step, asked, times) = (dice.pick(&AREAS), dice.pick(&AREAS), dice.from(2, 9));
            format!(
                "- The {step} step asks {asked} for its totals {times} times for each item in the basket."
            )
        })
    }

    fn code(&mut self, lines: u64) -> String {
        self.text(lines, |dice, number| {
            let (total, service, limit) = (dice.pick(&AREAS), dice.pick(&AREAS), dice.below(100));
            format!("{number}\t  const {total}Total = await {service}.lookup(item.sku, {limit});")
        })
    }

    fn log(&mut self, lines: u64) -> String {
        self.text(lines, |dice, _| {
            let (minute, second, area) = (dice.from(10, 50), dice.from(10, 50), dice.pick(&AREAS));
            format!(
                "12:{minute}:{second} WARN {area} slow query took={}ms rows={}",
                dice.below(900),
                dice.below(5000)
            )
        })
    }
}

fn user(content: Value) -> Value {
    json!({"type": "user", "message": {"role": "user", "content": content}})
}

fn tool_result(id: &str, text: &str) -> Value {
    user(json!([{"type": "tool_result", "tool_use_id": id, "content": text}]))
}
