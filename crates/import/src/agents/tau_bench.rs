//! tau-bench's results: a task a record, with Chat messages and a reward.

use serde::Deserialize;

use crate::agents::add_message;
use crate::builder::Builder;
use crate::json::{Fields, Parsed, Raw};
use crate::steps::{Reply, Steps};

#[derive(Deserialize)]
struct Task<'a> {
    #[serde(borrow)]
    traj: Vec<Raw<'a>>,
    reward: Option<f64>,
}

pub fn recognises(fields: &Fields) -> bool {
    fields.has(&["task_id", "traj"])
}

pub fn record(builder: &mut Builder, json: &str) -> Parsed {
    let (task, mut steps): (Task, _) = (serde_json::from_str(json)?, Steps::default());
    for message in task.traj {
        add_message(builder, &mut steps, message, None, Reply::default())?;
    }
    task.reward.inspect(|&reward| builder.add_task(reward > 0.999));
    steps.finish(builder);
    Ok(())
}
