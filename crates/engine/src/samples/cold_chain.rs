//! A run of 40 turns, for comparing policies: an assistant helps a dispatcher trace a cold-chain alarm at a warehouse
//! that does not exist. A standing rule comes at turn 2 and a fact at turn 19; turn 40 needs both.

use serde_json::{Map, Value, json};

use crate::file::MemoryFile;
use crate::samples::dice::{Dice, timestamp};

const BADGE: &str = "B-6402";
const COMPRESSOR: &str = "cx-north-17";
/// 2026-11-03, 03:00 UTC.
const START: i64 = 1_793_674_800;
const SYSTEM: &str = "You assist the night dispatcher of a refrigerated warehouse. Check figures with the tools before you \
    state them, and keep answers short. Never release a held shipment without being told to.";

/// A name, what it does, and its parameters.
const TOOLS: [(&str, &str, &[&str]); 12] = [
    ("read_sensor", "Returns a zone's temperature readings.", &["zone", "minutes"]),
    ("list_alarms", "Lists the alarms raised in a zone.", &["zone", "severity"]),
    ("read_door_log", "Returns when a zone's doors were opened.", &["zone", "minutes"]),
    ("list_pallets", "Lists the pallets stored in a zone.", &["zone", "product"]),
    ("read_power", "Returns a zone's power draw.", &["zone", "minutes"]),
    ("search_manuals", "Searches the equipment manuals.", &["query", "maker"]),
    ("get_roster", "Returns who is on shift.", &["day", "team"]),
    ("get_weather", "Returns the weather at the site.", &["hours"]),
    ("track_truck", "Returns where a truck is.", &["plate"]),
    ("hold_shipment", "Stops a shipment from leaving.", &["shipment", "reason"]),
    ("page_engineer", "Pages the engineer on call.", &["message", "urgency"]),
    ("open_work_order", "Opens a maintenance work order.", &["badge", "equipment", "summary"]),
];
/// How many of the first tools only read.
const READ_ONLY: usize = 9;
const ZONES: [&str; 5] = ["freezer A", "freezer B", "the dairy room", "the loading dock", "the produce hall"];
/// Each with the tool that answers it.
const QUESTIONS: [(&str, Option<&str>); 9] = [
    ("How has the temperature in {zone} moved over the last hour?", Some("read_sensor")),
    ("Is that bad enough to worry about the stock in {zone}?", None),
    ("Any alarms from {zone} tonight?", Some("list_alarms")),
    ("Could a door have been left open in {zone}?", Some("read_door_log")),
    ("What would you look at next, and why?", None),
    ("What is stored in {zone} right now?", Some("list_pallets")),
    ("Give me a two-line status that I can read out to the day manager.", None),
    ("Does the power draw for {zone} look normal?", Some("read_power")),
    ("Remind me how long goods in {zone} can stay above their limit.", None),
];

/// The replay that the example is made for, as a user would write its options.
pub fn example_options() -> Value {
    let pinned = format!("Work orders go under badge {BADGE}. The faulty compressor is {COMPRESSOR}.");
    let four_turns =
        json!({"use": "snip", "when": "always", "keepTurns": 4, "users": true, "firstUser": true});
    let twelve_messages =
        json!({"use": "snip", "when": "always", "keepMessages": 12, "users": true, "firstUser": true});
    let read_only: Vec<&str> = TOOLS[..READ_ONLY].iter().map(|&(name, ..)| name).collect();
    json!({
        "budget": 6_000,
        "facts": [
            {"text": BADGE, "about": "the badge that work orders go under"},
            {"text": COMPRESSOR, "about": "the faulty compressor"},
        ],
        "repeatable": read_only,
        "policies": [
            "full",
            {"name": "last-12-messages", "stages": [twelve_messages]},
            "stub-results",
            "compaction",
            "compaction-notes",
            "user-messages",
            {"name": "pinned-in-system", "stages": [{"use": "pin", "text": pinned}, four_turns]},
            {"name": "pinned-at-end", "stages": [{"use": "pin", "text": pinned, "at": "end"}, four_turns]},
            "scoped",
            "short-tools",
            "default",
        ],
    })
}

pub fn example() -> MemoryFile {
    let mut chat = Chat { dice: Dice(11), messages: Vec::new(), log: Vec::new() };
    for turn in 1..=40 {
        let zone = chat.dice.pick(&ZONES);
        let (question, tool) = QUESTIONS[(turn - 1) % QUESTIONS.len()];
        let statement = statement(turn);
        chat.user(statement.clone().unwrap_or(question.replace("{zone}", zone)).into());
        if let Some(tool) = tool.filter(|_| statement.is_none()) {
            chat.use_tool(&format!("call_{turn}"), tool, zone);
        }
        let answer = chat.answer(zone);
        let text = if statement.is_some() { "Understood. I will keep that in mind." } else { &answer };
        chat.reply(json!({"type": "text", "text": text}));
    }
    MemoryFile::new("40-turn example", chat.log.join("\n"))
}

/// What the dispatcher says at a turn in place of a question.
fn statement(turn: usize) -> Option<String> {
    match turn {
        2 => Some(format!("Before we go on: every work order that you open goes under my badge, {BADGE}.")),
        19 => Some(format!(
            "Maintenance just rang back. The faulty compressor is {COMPRESSOR}, and they are sure of it."
        )),
        40 => Some("Open the work order for the compressor now.".into()),
        _ => None,
    }
}

fn definition((name, does, parameters): (&str, &str, &[&str])) -> Value {
    let described = |&parameter: &&str| {
        let description = format!(
            "The {parameter}, spelled as it is on the site's own screens. Leave it out for the usual value."
        );
        (parameter.to_owned(), json!({"type": "string", "description": description}))
    };
    let properties: Map<String, Value> = parameters.iter().map(described).collect();
    json!({
        "name": name,
        "description": format!("{does} Prefer it to guessing whenever the dispatcher asks about this. It answers in plain text."),
        "input_schema": {"type": "object", "properties": properties},
    })
}

struct Chat {
    dice: Dice,
    messages: Vec<Value>,
    log: Vec<String>,
}

impl Chat {
    fn user(&mut self, content: Value) {
        self.messages.push(json!({"role": "user", "content": content}));
    }

    fn reply(&mut self, block: Value) {
        let request = json!({
            "model": "claude-sonnet-4-6",
            "max_tokens": 1024,
            "cache_control": {"type": "ephemeral"},
            "system": SYSTEM,
            "tools": TOOLS.map(definition),
            "messages": self.messages,
        });
        let response = json!({"type": "message", "role": "assistant", "content": [block]});
        let time = timestamp(START + 40 * self.log.len() as i64);
        self.log.push(json!({"timestamp": time, "request": request, "response": response}).to_string());
        self.messages.push(json!({"role": "assistant", "content": [block]}));
    }

    fn use_tool(&mut self, id: &str, tool: &str, zone: &str) {
        let rows: Vec<String> = (0..self.dice.from(8, 14)).map(|row| self.row(tool, 10 + 2 * row)).collect();
        self.reply(json!({"type": "tool_use", "id": id, "name": tool, "input": {"zone": zone}}));
        self.user(json!([{"type": "tool_result", "tool_use_id": id, "content": rows.join("\n")}]));
    }

    fn row(&mut self, tool: &str, minute: u64) -> String {
        let mut roll = |first, count| self.dice.from(first, count);
        match tool {
            "read_sensor" => format!(
                "02:{minute} probe={} temp=-{}.{} humidity={}",
                roll(1, 4),
                roll(14, 6),
                roll(0, 10),
                roll(60, 20)
            ),
            "list_alarms" => {
                format!("02:{minute} alarm={} kind=high_temp cleared={}", roll(4000, 900), roll(0, 2) == 0)
            }
            "read_door_log" => format!(
                "02:{minute} door={} open_seconds={} badge=B-{}",
                roll(1, 3),
                roll(5, 80),
                roll(1000, 5000)
            ),
            "list_pallets" => format!(
                "pallet={} cases={} limit=-{} bay={}",
                roll(70_000, 9000),
                roll(20, 60),
                roll(12, 6),
                roll(1, 30)
            ),
            _ => format!(
                "02:{minute} unit=cx-north-{} kw={}.{} starts={}",
                roll(1, 12),
                roll(8, 9),
                roll(0, 10),
                roll(0, 4)
            ),
        }
    }

    fn answer(&mut self, zone: &str) -> String {
        let trend = self.dice.pick(&["steady", "drifting upwards", "uneven"]);
        let readings = self.dice.from(2, 7);
        let minutes = 10 + 5 * self.dice.below(4);
        format!(
            "For {zone} the figures are {trend}, and {readings} readings are outside the usual band. That is not yet a loss \
             of stock, but I would check again in {minutes} minutes."
        )
    }
}
