mod calls;
mod examine;
mod findings;
mod search;
mod threads;
mod tools;
