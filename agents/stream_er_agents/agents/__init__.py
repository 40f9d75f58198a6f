"""The Faust agents. Each has its own module, and takes one type of batch from a channel.

    input topics ─▶ consume ─▶ log topic ─▶ resolve ─▶ output topics and changelog
                                            │    ▲
                                 embed ◀────┘    │
                                   └─▶ probe ─▶ score

`pipeline` joins the three matching agents to the engine, which `resolve` drives. With several
shards, `shard` does their work in whichever worker holds the tables. `upkeep` has the timers, and
`app` the Faust app that runs them all.
"""
