//! Misuse of the executor's handles does not compile.
//!
//! Each case is one program, built with and without one wrong line. So it can fail only for that
//! line, although stable rustdoc does not check the error's code.

macro_rules! cases {
    ($($name:ident, $code:literal: $before:literal [$wrong:literal] $after:literal;)*) => {$(
        #[doc = cases!(@program "" $before "" $after)]
        #[doc = cases!(@program "compile_fail," $code $before $wrong $after)]
        struct $name;
    )*};
    (@program "" $($code:literal)*) => { cases!(@block "", $($code)*) };
    (@program $mode:literal $error:literal $($code:literal)*) => {
        cases!(@block concat!($mode, $error), $($code)*)
    };
    (@block $mode:expr, $($code:literal)*) => {
        concat!(
            "```", $mode, "\nuse a2akit_engine_base::*;\n",
            "async fn execute(turn: Turn) -> Result<Outcome> {\n", $($code, "\n",)* "}\n```"
        )
    };
}

cases! {
    UpdateBeforeTheStart, "E0599":
        "" ["turn.status(\"early\").await?;"] "Ok(turn.start().await?.complete())";
    ReplyAfterTheStart, "E0382":
        "let work = turn.start().await?;" ["let _ = turn.reply(\"late\");"] "Ok(work.complete())";
    ChunkAfterTheLast, "E0382":
        "let work = turn.start().await?; let mut out = work.artifact(\"a\"); out.finish().await?;"
        ["out.append(\"late\").await?;"] "Ok(work.complete())";
    UpdateAfterTheEnd, "E0382":
        "let work = turn.start().await?; let outcome = work.complete();"
        ["work.status(\"late\").await?;"] "Ok(outcome)";
    ChunkAfterTheEnd, "E0505":
        "let work = turn.start().await?; let mut out = work.artifact(\"a\"); let end = work.complete();"
        ["out.append(\"late\").await?;"] "Ok(end)";
    TwoEndings, "E0382":
        "let work = turn.start().await?;" ["let _ = work.fail(\"no\");"] "Ok(work.complete())";
}
