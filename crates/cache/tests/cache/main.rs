mod diff;
mod inspect;
mod lint;
mod mutations;
mod spellings;
mod verdicts;
mod witnesses;
