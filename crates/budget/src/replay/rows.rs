//! Plays a run once for each row of its table.

use ctxscope_core::source::BodyReader;
use ctxscope_core::{Error, ErrorCode, Result};

use crate::replay::facts::Facts;
use crate::replay::options::{ReplayOptions, Row};
use crate::replay::player::{Player, Reading};
use crate::replay::replayer::Replayer;
use crate::replay::results::{REPLAY_VERSION, Replay};

impl Replayer<'_> {
    pub async fn replay(&self, options: &ReplayOptions) -> Result<Replay> {
        let (window, rows) = (&options.window, options.rows()?);
        if self.script.rounds.is_empty() {
            return Err(Error::new(ErrorCode::BadInput, "The log holds no model call to replay."));
        }
        let slots = window.slots()?;
        let budget = slots.total.map_or_else(|| self.script.usual_budget(), i64::from);
        let mut reader = BodyReader::new(self.sources);
        let facts = Facts::new(self, options, &mut reader)?;
        let pieces = self.script.marked(&self.run.transcript, window, &mut reader)?;
        let texts = Reading { replayer: self, facts: &facts, reader: reader.into() };
        let mut policies = Vec::new();
        for Row { name, strategy } in rows {
            let player = Player {
                replayer: self,
                options,
                window,
                slots,
                budget,
                pieces: &pieces,
                texts: &texts,
                strategy,
            };
            policies.push(player.play(name).await?);
        }
        let calls = || self.script.rounds.iter().map(|round| round.call);
        let costs = calls().map(|call| self.run.price(call, &self.run.transcript.calls[call].bill()?));
        let followed: Vec<_> = self.script.followed().map(|round| round.call).collect();
        let (first, last) = (self.run.call_ref(followed[0]), followed[followed.len() - 1]);
        Ok(Replay {
            version: REPLAY_VERSION,
            calls: calls().count(),
            call_range: (first.number, self.run.call_ref(last).number),
            thread: first.thread,
            budget,
            not_in_log: self.run.buckets(last).not_in_log,
            billed_usd: costs.sum(),
            facts: facts.listed,
            policies,
            notes: NOTES.map(String::from).into(),
        })
    }
}

const NOTES: [&str; 3] = [
    "A replay holds the agent's actions fixed. With another window it might have acted otherwise, for better or worse.",
    "Costs are simulated at list prices, output included, with cache breakpoints after the system prompt and on the last message. What the log leaves out is carried as a cached prefix. The bill can be higher, by misses that no request caused.",
    "A re-fetch is priced where the agent went on to use identifiers from a result that the policy had removed.",
];
