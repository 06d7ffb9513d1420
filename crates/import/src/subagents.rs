//! Links each sub-agent's thread to the call that started it.

use ctxscope_core::{CallId, ThreadId, ThreadKind, Transcript};

use crate::builder::Builder;
use crate::builder_state::Spawn;

pub fn thread_id(agent_id: &str) -> String {
    format!("agent-{agent_id}")
}

pub fn link(builder: &mut Builder) {
    let transcript = &mut builder.transcript;
    let callers: rustc_hash::FxHashMap<&str, CallId> = (transcript.calls.iter().enumerate())
        .filter(|_| !builder.spawns.is_empty())
        .flat_map(|(id, call)| call.output.iter().map(move |&block| (block, id)))
        .filter_map(|(block, id)| Some((transcript.blocks[block].call_id.as_deref()?, id)))
        .collect();
    let mut links = Vec::new();
    for (id, thread) in
        transcript.threads.iter().enumerate().filter(|(_, thread)| thread.kind == ThreadKind::Subagent)
    {
        let opening = thread
            .calls
            .first()
            .and_then(|&call| transcript.blocks_of(transcript.calls[call].context).first().copied());
        let by_name =
            |spawn: &&Spawn| spawn.agent_id.as_deref().is_some_and(|agent| thread_id(agent) == thread.id);
        let by_task = |spawn: &&Spawn| spawn.prompt.is_some() && spawn.prompt == opening;
        let spawn = builder.spawns.iter().find(by_name).or_else(|| builder.spawns.iter().find(by_task));
        let caller = spawn.and_then(|spawn| callers.get(&*spawn.call_id).copied());
        links.push((
            id,
            caller.or_else(|| last_call_before(transcript, id)),
            spawn.and_then(|spawn| spawn.role.clone()),
        ));
    }
    for (id, caller, role) in links {
        let thread = &mut transcript.threads[id];
        thread.started_by = caller;
        thread.role = thread.role.take().or(role);
    }
}

/// Where no record names the caller, the main thread's last call before the sub-agent's first is the best guess.
fn last_call_before(transcript: &Transcript, subagent: ThreadId) -> Option<CallId> {
    let time = |call: CallId| transcript.calls[call].time.as_deref();
    let start = time(*transcript.threads[subagent].calls.first()?)?;
    let main = transcript.threads.first().filter(|_| subagent != 0)?;
    main.calls.iter().copied().rfind(|&call| time(call).is_some_and(|time| time <= start))
}
