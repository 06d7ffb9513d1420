//! Made-up staff directories, in which one extension is to be found among records that look just like it.

use std::sync::LazyLock;

use ctxscope_budget::replay::ChatMessage;
use ctxscope_core::{Error, ErrorCode, Result};
use serde::{Deserialize, Serialize};

use crate::plan::{Axis, Condition, Count, Plan, Trial, depth_label, depths};

const GIVEN: &str = "Alma Boris Carys Devi Emil Fiona Gavin Hana Idris Jolie Kamal Lena Milo Nadia Oskar Priya Quinn Rosa Sven Talia Umar Vera Wim Yara Zane";
const FAMILY: &str = "Adler Baptiste Cho Dunne Eriksen Fofana Grieco Haddad Iversen Joshi Kerr Lopez Moreau Novak Okafor Pham Reyes Sato Tanaka Varga";
const SYSTEM: &str =
    "You look things up in a staff directory. If it does not have the answer, say that you do not know.";
/// Sentences of filler take one of each.
const FILLER: [&str; 3] = [
    "The canteen,The north stairwell,The bicycle shed,The roof garden,The mail room,The visitors' lounge,The library,The car park",
    "will be repainted,stays open late,is cleaned,gets new lighting,is closed for repairs,hosts a book swap,is inspected",
    "in the spring,on most Fridays,before the holidays,when the weather allows,once a month,after the audit,at short notice,as usual",
];
const MOST_RECORDS: usize = 400;
const MOST_TRIALS: usize = 10_000;

/// Every length is tried at every depth.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Directory {
    pub name: String,
    pub records: Vec<usize>,
    pub depths: usize,
    /// Also tries each with unrelated sentences, of as many tokens, in place of the other records.
    pub with_filler: bool,
    /// For each condition.
    pub trials: usize,
    pub seed: u32,
}

pub static PRESETS: LazyLock<[Directory; 5]> = LazyLock::new(|| {
    let preset = |name: &str, records: &[usize], depths, with_filler, trials| Directory {
        name: name.into(),
        records: records.into(),
        depths,
        with_filler,
        trials,
        seed: 1,
    };
    [
        preset("quick", &[10], 3, false, 8),
        preset("position", &[25], 9, false, 32),
        preset("length", &[1, 3, 8, 20, 40, 80, 140], 1, false, 20),
        preset("heatmap", &[5, 10, 20, 40], 5, false, 12),
        preset("interference", &[3, 8, 20, 40], 1, true, 20),
    ]
});

/// SplitMix64, spelled out since a seed must give the same prompts in every version.
struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        ((mixed ^ mixed >> 31) % bound as u64) as usize
    }

    fn distinct(&mut self, count: usize, bound: usize) -> Vec<usize> {
        let mut picked = Vec::new();
        while picked.len() < count {
            let next = self.below(bound);
            if !picked.contains(&next) {
                picked.push(next);
            }
        }
        picked
    }
}

struct Record {
    name: String,
    extension: String,
    line: String,
}

fn records(random: &mut Random, count: usize) -> Vec<Record> {
    let [given, family]: [Vec<&str>; 2] = [GIVEN, FAMILY].map(|names| names.split(' ').collect());
    let [names, extensions, cases] =
        [given.len() * family.len(), 9_000, 90_000].map(|bound| random.distinct(count, bound));
    let record = |index: usize| {
        let name = format!("{} {}", given[names[index] % given.len()], family[names[index] / given.len()]);
        let extension = (1_000 + extensions[index]).to_string();
        Record {
            line: format!(
                "Case HD-{} belongs to {name}, who is on extension {extension}.",
                10_000 + cases[index]
            ),
            name,
            extension,
        }
    };
    (0..count).map(record).collect()
}

/// Unrelated sentences, of nearly as many tokens as `lines`.
fn filler(random: &mut Random, lines: &[String], count: Count) -> Vec<String> {
    let size = |line: &String| count(line) as i64 + 1;
    let mut sentence = || {
        FILLER
            .map(|parts| parts.split(',').nth(random.below(parts.split(',').count())).unwrap_or_default())
            .join(" ")
            + "."
    };
    let (mut left, mut filler) = (lines.iter().map(size).sum::<i64>(), Vec::new());
    while left > 5 {
        // The last few are picked for their size.
        let tries = if left < 40 { 16 } else { 1 };
        let misfit = |line: &String| {
            (left as f64 / (left as f64 / 13.0).round().max(1.0) - size(line) as f64).abs() as i64
        };
        let best = (0..tries).map(|_| sentence()).min_by_key(misfit).unwrap_or_default();
        left -= size(&best);
        filler.push(best);
    }
    filler
}

impl Directory {
    pub(crate) fn plan(&self, count: Count) -> Result<Plan> {
        let fillers = &[false, true][..1 + usize::from(self.with_filler)];
        let per_trial = self.records.len().saturating_mul(self.depths).saturating_mul(fillers.len());
        if per_trial == 0
            || !(1..=MOST_TRIALS).contains(&per_trial.saturating_mul(self.trials))
            || self.records.iter().any(|records| !(1..=MOST_RECORDS).contains(records))
        {
            return Err(Error::new(
                ErrorCode::BadInput,
                "An experiment needs 1 to 400 records, at least one depth, and 1 to 10,000 trials in all.",
            ));
        }
        let axis = match (self.records.len(), self.depths) {
            (1, _) => Axis::Depth,
            (_, 1) => Axis::Records,
            _ => Axis::Grid,
        };
        let lengths = fillers
            .iter()
            .flat_map(|&is_filler| self.records.iter().map(move |&records| (is_filler, records)));
        let cells: Vec<_> = lengths
            .flat_map(|(is_filler, records)| {
                depths(self.depths).map(move |depth| (is_filler, records, depth))
            })
            .collect();
        let condition = |&(is_filler, records, depth): &(bool, usize, f64)| {
            let kind = if is_filler { "unrelated filler" } else { "look-alike records" };
            let length = format!("{records} record{}", if records == 1 { "" } else { "s" });
            match axis {
                Axis::Records => Condition::new(kind, length, Some(records as f64)),
                Axis::Grid if is_filler => {
                    Condition::new(&format!("filler for {length}"), depth_label(depth), Some(depth))
                }
                Axis::Grid => Condition::new(&length, depth_label(depth), Some(depth)),
                _ => Condition::new(kind, depth_label(depth), Some(depth)),
            }
        };
        // Each group has one trial of every condition, so a run that is stopped is still a fair sample.
        let group = |trial: usize| {
            let mut random = Random(u64::from(self.seed) << 32 | trial as u64);
            let records = records(&mut random, self.records.iter().copied().fold(2, usize::max));
            let (wanted, others) =
                (&records[0], records[1..].iter().map(|record| record.line.clone()).collect::<Vec<_>>());
            let mut lists: Vec<Vec<String>> = Vec::new();
            for &(is_filler, records, depth) in &cells {
                let (before, after) =
                    others[..records - 1].split_at((depth * (records - 1) as f64).round() as usize);
                let [before, after] = [before, after]
                    .map(|lines| if is_filler { filler(&mut random, lines, count) } else { lines.to_vec() });
                lists.push([before, vec![wanted.line.clone()], after].concat());
            }
            lists.extend([vec![wanted.line.clone()], others[..(self.records[0] - 1).clamp(1, 9)].to_vec()]);
            let mut trials: Vec<Trial> =
                lists.iter().enumerate().map(|(condition, lines)| asking(wanted, lines, condition)).collect();
            // The list without the fact is the start of the last one, which the model still has cached.
            trials.swap(cells.len(), cells.len() + 1);
            trials
        };
        Ok(Plan {
            title: self.name.clone(),
            axis,
            is_private: false,
            conditions: cells.iter().map(condition).chain(Condition::controls()).collect(),
            groups: (0..self.trials).map(group).collect(),
        })
    }
}

fn asking(Record { name, extension, .. }: &Record, lines: &[String], condition: usize) -> Trial {
    let question = format!(
        "Directory:\n{}\n\nWhich extension is {name} on? Give only the four digits.",
        lines.join("\n")
    );
    let messages = vec![ChatMessage::new("system", SYSTEM.into()), ChatMessage::new("user", question)];
    Trial {
        condition,
        messages,
        answer_prefix: format!("{name} is on extension"),
        expected: extension.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> usize {
        text.split([' ', '-']).count() + text.matches(char::is_numeric).count()
    }

    #[test]
    fn the_record_stands_once_at_its_depth_and_never_in_the_absent_control() {
        let plan = PRESETS[1].plan(&words).unwrap();
        assert_eq!((plan.groups.len(), plan.conditions.len()), (32, 11));
        for group in &plan.groups {
            let slots = |trial: &Trial| -> Vec<usize> {
                let lines = trial.messages[1].content.lines().skip(1).enumerate();
                lines
                    .filter(|(_, line)| line.ends_with(&format!(" {}.", trial.expected)))
                    .map(|(slot, _)| slot)
                    .collect()
            };
            let expected = (0..9).map(|depth| vec![depth * 3]).chain([vec![], vec![0]]);
            assert!(group.iter().map(slots).eq(expected));
        }
    }

    #[test]
    fn a_seed_always_gives_the_same_prompts() {
        let expected = |seed| {
            Directory { seed, ..PRESETS[0].clone() }.plan(&words).unwrap().groups[3][0].expected.clone()
        };
        assert_eq!(expected(1), "6423");
        assert_ne!(expected(2), expected(1));
    }

    #[test]
    fn filler_is_as_long_as_the_records_that_it_replaces() {
        for group in PRESETS[4].plan(&words).unwrap().groups {
            let size =
                |trial: &Trial| trial.messages[1].content.lines().map(|line| words(line) + 1).sum::<usize>();
            for (records, filler) in group[..4].iter().zip(&group[4..8]) {
                assert!(
                    size(records).abs_diff(size(filler)) <= 10,
                    "{} against {}",
                    size(records),
                    size(filler)
                );
                assert_eq!(filler.messages[1].content.matches("HD-").count(), 1);
            }
        }
    }
}
