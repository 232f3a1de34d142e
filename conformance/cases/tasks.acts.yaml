acts_version: "1.0"
spec_version: "1.0"

definitions:
  - &any
    id: task
    operation: send_message
    params: {message: {role: ROLE_USER, parts: "{{parts}}"}}
    capture: {id: task.id, context: task.contextId}
  - &working
    id: task
    operation: send_message
    params:
      message: {role: ROLE_USER, parts: [{text: tck-cancel}]}
      configuration: {returnImmediately: true}
    capture: {id: task.id, context: task.contextId}
  - &paused
    id: task
    operation: send_message
    params: {message: {role: ROLE_USER, parts: [{text: tck-multi-turn}]}}
    capture: {id: task.id, context: task.contextId}
  - &answer
    id: answer
    operation: send_message
    params: {message: {role: ROLE_USER, parts: [{text: more}], taskId: "{{task.id}}", contextId: "{{task.context}}"}}
  - &finish
    id: finish
    operation: send_message
    params: {message: {role: ROLE_USER, parts: [{text: done}], taskId: "{{task.id}}", contextId: "{{task.context}}"}}
  - &cancel
    id: cancel
    operation: cancel_task
    params: {id: "{{task.id}}"}

suites:
  - id: tasks
    name: Reading and cancelling tasks
    tests:
      - id: TASK-001
        name: GetTask returns the task that a send returned
        level: must
        requirement: get-task
        versions: ["1.0", "0.3"]
        requires_behaviors: [makes-tasks]
        steps:
          - *any
          - id: get
            operation: get_task
            params: {id: "{{task.id}}"}
            expect: {body: {id: "{{task.id}}", contextId: "{{task.context}}"}}

      - id: TASK-002
        name: A finished task is read as it was returned
        level: must
        requirement: get-task
        versions: ["1.0", "0.3"]
        requires_behaviors: [finishes-tasks]
        steps:
          - *any
          - id: get
            operation: get_task
            params: {id: "{{task.id}}"}
            expect: {body: {status: {state: "{{task.response.task.status.state}}"}}}

      - id: TASK-003
        name: GetTask returns the artifacts
        level: must
        requirement: get-task
        versions: ["1.0", "0.3"]
        requires_behaviors: [tck-artifact-text]
        steps:
          - id: task
            operation: send_message
            params: {message: {role: ROLE_USER, parts: [{text: tck-artifact-text}]}}
            capture: {id: task.id, artifacts: task.artifacts}
          - id: get
            operation: get_task
            params: {id: "{{task.id}}"}
            expect: {body: {artifacts: {equivalent: "{{task.artifacts}}"}}}

      - id: TASK-004
        name: GetTask sees a task while it works
        level: must
        requirement: get-task
        versions: ["1.0", "0.3"]
        requires_behaviors: [tck-cancel]
        steps:
          - *working
          - id: poll
            operation: get_task
            params: {id: "{{task.id}}"}
            repeat: {until: status.state == TASK_STATE_WORKING, delay_ms: 100, max_attempts: 100}

      - id: TASK-005
        name: Getting an unknown task
        level: must
        requirement: not-found
        versions: ["1.0", "0.3"]
        steps:
          - id: get
            operation: get_task
            params: {id: "{{$uuid}}"}
            expect_error: {error_type: TaskNotFoundError}

      - id: TASK-006
        name: Cancelling an unknown task
        level: must
        requirement: not-found
        versions: ["1.0", "0.3"]
        steps:
          - id: cancel
            operation: cancel_task
            params: {id: "{{$uuid}}"}
            expect_error: {error_type: TaskNotFoundError}

      - id: TASK-007
        name: Subscribing to an unknown task
        level: must
        requirement: not-found
        steps:
          - id: subscribe
            operation: subscribe_to_task
            params: {id: "{{$uuid}}"}
            expect_error: {error_type: TaskNotFoundError}

      - id: TASK-008
        name: An id with odd characters is unknown or invalid, and no worse
        level: must
        requirement: not-found
        steps:
          - id: get
            operation: get_task
            params: {id: "a b'c%d?é"}
            expect_error: {error_type: {one_of: [TaskNotFoundError, InvalidParamsError]}}

      - id: TASK-009
        name: GetTask returns no more history than was asked for
        level: must
        requirement: history-limit
        versions: ["1.0", "0.3"]
        requires_behaviors: [tck-multi-turn]
        steps:
          - *paused
          - *answer
          - *finish
          - id: get
            operation: get_task
            params: {id: "{{task.id}}", historyLength: 2}
            expect: {body: {history: {any_of: [{absent: true}, {count_lte: 2}]}}}

      - id: TASK-010
        name: The history that is kept is the latest
        level: must
        requirement: history-limit
        versions: ["1.0", "0.3"]
        requires_behaviors: [tck-multi-turn]
        steps:
          - id: task
            operation: send_message
            params: {message: {role: ROLE_USER, parts: [{text: tck-multi-turn}], messageId: "{{unique}}"}}
            capture: {id: task.id, context: task.contextId}
          - *answer
          - id: get
            operation: get_task
            params: {id: "{{task.id}}", historyLength: 1}
            expect: {body: {history: {not: {some: {messageId: "{{unique}}"}}}}}

      - id: TASK-011
        name: A send returns no more history than was asked for
        level: must
        requirement: history-limit
        versions: ["1.0", "0.3"]
        requires_behaviors: [tck-multi-turn]
        steps:
          - *paused
          - id: done
            operation: send_message
            params:
              message: {role: ROLE_USER, parts: [{text: done}], taskId: "{{task.id}}", contextId: "{{task.context}}"}
              configuration: {historyLength: 1}
            expect: {body: {task: {history: {any_of: [{absent: true}, {count_lte: 1}]}}}}

      - id: TASK-012
        name: GetTask with historyLength 0 has no history
        level: must
        requirement: history-zero
        requires_behaviors: [makes-tasks]
        steps:
          - *any
          - id: get
            operation: get_task
            params: {id: "{{task.id}}", historyLength: 0}
            expect: {body: {history: {not: {count_gte: 1}}}}

      - id: TASK-013
        name: A send with historyLength 0 has no history
        level: must
        requirement: history-zero
        steps:
          - id: send
            operation: send_message
            params: {message: {role: ROLE_USER, parts: "{{parts}}"}, configuration: {historyLength: 0}}
            expect: {body: {not: {task: {history: {count_gte: 1}}}}}

      - id: TASK-014
        name: With historyLength 0 the field is left out
        level: should
        requirement: history-omitted
        transport: [jsonrpc, rest]
        requires_behaviors: [makes-tasks]
        steps:
          - *any
          - id: get
            operation: get_task
            params: {id: "{{task.id}}", historyLength: 0}
            expect: {body: {history: {absent: true}}}

      - id: TASK-015
        name: History keeps each turn, also after it was read with a limit
        level: may
        requirement: history-kept
        versions: ["1.0", "0.3"]
        requires_behaviors: [tck-multi-turn]
        steps:
          - *paused
          - *answer
          - id: limited
            operation: get_task
            params: {id: "{{task.id}}", historyLength: 1}
          - *finish
          - id: get
            operation: get_task
            params: {id: "{{task.id}}", historyLength: 50}
            expect: {body: {history: {joined_text: {matches: "(?s)^tck-multi-turn.*more.*done"}}}}

      - id: TASK-016
        name: A running task is cancelled
        level: must
        requirement: cancel
        versions: ["1.0", "0.3"]
        requires_behaviors: [tck-cancel]
        steps:
          - *working
          - id: cancel
            operation: cancel_task
            params: {id: "{{task.id}}"}
            expect: {body: {id: "{{task.id}}"}}
          - id: poll
            operation: get_task
            params: {id: "{{task.id}}"}
            repeat: {until: status.state == TASK_STATE_CANCELED, delay_ms: 100, max_attempts: 50}

      - id: TASK-017
        name: A paused task is cancelled
        level: must
        requirement: cancel
        versions: ["1.0", "0.3"]
        requires_behaviors: [tck-multi-turn]
        steps:
          - *paused
          - id: cancel
            operation: cancel_task
            params: {id: "{{task.id}}"}
            expect: {body: {id: "{{task.id}}"}}
          - id: poll
            operation: get_task
            params: {id: "{{task.id}}"}
            repeat: {until: status.state == TASK_STATE_CANCELED, delay_ms: 100, max_attempts: 50}

      - id: TASK-018
        name: A finished task cannot be cancelled
        level: must
        requirement: cancel-terminal
        versions: ["1.0", "0.3"]
        requires_behaviors: [finishes-tasks]
        steps:
          - *any
          - id: cancel
            operation: cancel_task
            params: {id: "{{task.id}}"}
            expect_error: {error_type: TaskNotCancelableError}
          - id: get
            operation: get_task
            params: {id: "{{task.id}}"}
            expect: {body: {status: {state: "{{task.response.task.status.state}}"}}}

      - id: TASK-019
        name: A failed task cannot be cancelled
        level: must
        requirement: cancel-terminal
        versions: ["1.0", "0.3"]
        requires_behaviors: [tck-task-failure]
        steps:
          - id: task
            operation: send_message
            params: {message: {role: ROLE_USER, parts: [{text: tck-task-failure}]}}
            capture: {id: task.id}
          - id: cancel
            operation: cancel_task
            params: {id: "{{task.id}}"}
            expect_error: {error_type: TaskNotCancelableError}

      - id: TASK-020
        name: Cancelling twice gives the cancelled task, or says that it is over
        level: must
        requirement: cancel-idempotent
        requires_behaviors: [tck-cancel]
        steps:
          - *working
          - *cancel
          - id: again
            operation: cancel_task
            params: {id: "{{task.id}}"}
            expect: {body: {status: {state: TASK_STATE_CANCELED}}}
            or_error: {error_type: {one_of: [TaskNotCancelableError, TaskNotFoundError]}}
