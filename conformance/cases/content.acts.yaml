acts_version: "1.0"
spec_version: "1.0"

suites:
  - id: content
    name: Content
    tests:
      - id: DATA-001
        name: A text artifact
        level: must
        requirement: content-intact
        versions: ["1.0", "0.3"]
        requires_behaviors: [tck-artifact-text]
        steps:
          - id: send
            operation: send_message
            params: {message: {role: ROLE_USER, parts: [{text: tck-artifact-text}]}}
            expect: {body: {task: {artifacts: {some: {parts: {some: {text: {matches: "."}}}}}}}}

      - id: DATA-002
        name: A data artifact
        level: must
        requirement: content-intact
        versions: ["1.0", "0.3"]
        requires_behaviors: [tck-artifact-data]
        steps:
          - id: send
            operation: send_message
            params: {message: {role: ROLE_USER, parts: [{text: tck-artifact-data}]}}
            expect: {body: {task: {artifacts: {some: {parts: {some: {data: {type: object}}}}}}}}

      - id: DATA-003
        name: A file of bytes
        level: must
        requirement: content-intact
        versions: ["1.0", "0.3"]
        requires_behaviors: [tck-artifact-file]
        steps:
          - id: send
            operation: send_message
            params: {message: {role: ROLE_USER, parts: [{text: tck-artifact-file}]}}
            expect: {body: {task: {artifacts: {some: {parts: {some: {raw: {matches: "."}, mediaType: {contains: /}}}}}}}}

      - id: DATA-004
        name: A file by URL
        level: must
        requirement: content-intact
        versions: ["1.0", "0.3"]
        requires_behaviors: [tck-artifact-file-url]
        steps:
          - id: send
            operation: send_message
            params: {message: {role: ROLE_USER, parts: [{text: tck-artifact-file-url}]}}
            expect: {body: {task: {artifacts: {some: {parts: {some: {url: {contains: ":"}}}}}}}}

      - id: DATA-005
        name: Text with line ends, quotes and characters beyond the basic plane
        level: must
        requirement: content-intact
        versions: ["1.0", "0.3"]
        requires_behaviors: [echo]
        steps:
          - id: send
            operation: send_message
            params:
              message:
                role: ROLE_USER
                parts: [{text: echo}, &part0 {text: "a\r\nb\n\ndata: \"c\" \\ é \u2028 \U0001F600"}]
            expect: {body: {task: {artifacts: [{parts: [{text: echo}, {equals: *part0}]}]}}}

      - id: DATA-006
        name: Bytes of every kind, with a name and a media type
        level: must
        requirement: content-intact
        versions: ["1.0", "0.3"]
        requires_behaviors: [echo]
        steps:
          - id: send
            operation: send_message
            params:
              message:
                role: ROLE_USER
                parts: [{text: echo}, &part1 {raw: AAEC/f7/+w==, filename: "é ü.bin", mediaType: application/octet-stream}]
            expect: {body: {task: {artifacts: [{parts: [{text: echo}, {equivalent: *part1}]}]}}}

      - id: DATA-007
        name: A URL, which the agent does not fetch
        level: must
        requirement: content-intact
        versions: ["1.0", "0.3"]
        requires_behaviors: [echo]
        steps:
          - id: send
            operation: send_message
            params:
              message:
                role: ROLE_USER
                parts: [{text: echo}, &part2 {url: "data:text/plain,hello", filename: a.txt, mediaType: text/plain}]
            expect: {body: {task: {artifacts: [{parts: [{text: echo}, {equivalent: *part2}]}]}}}

      - id: DATA-008
        name: Nested data, whose keys are not renamed
        level: must
        requirement: content-intact
        versions: ["1.0", "0.3"]
        requires_behaviors: [echo]
        steps:
          - id: send
            operation: send_message
            params:
              message:
                role: ROLE_USER
                parts: [{text: echo}, &part3 {data: {snake_case: [1, 2.5, true, null, {kind: ""}], parts: {}, é: []}}]
            expect: {body: {task: {artifacts: [{parts: [{text: echo}, {equals: *part3}]}]}}}

      - id: DATA-009
        name: Data that is no object
        level: must
        requirement: content-intact
        requires_behaviors: [echo]
        steps:
          - id: send
            operation: send_message
            params:
              message:
                role: ROLE_USER
                parts: [{text: echo}, &part4 {data: [1, two, null]}]
            expect: {body: {task: {artifacts: [{parts: [{text: echo}, {equals: *part4}]}]}}}

      - id: DATA-010
        name: A part's metadata
        level: must
        requirement: content-intact
        requires_behaviors: [echo]
        steps:
          - id: send
            operation: send_message
            params:
              message:
                role: ROLE_USER
                parts: [{text: echo}, &part5 {text: a, metadata: {some_key: {nested: [1]}}}]
            expect: {body: {task: {artifacts: [{parts: [{text: echo}, {equivalent: *part5}]}]}}}

      - id: DATA-011
        name: Empty text
        level: must
        requirement: content-intact
        requires_behaviors: [echo]
        steps:
          - id: send
            operation: send_message
            params:
              message:
                role: ROLE_USER
                parts: [{text: echo}, &part6 {text: ""}]
            expect: {body: {task: {artifacts: [{parts: [{text: echo}, {equals: *part6}]}]}}}
            or_error: {error_type: {one_of: [InvalidParamsError, InvalidRequestError]}}

      - id: DATA-012
        name: An integer stays one, beyond 2^53 too
        level: may
        requirement: exact-numbers
        versions: ["1.0", "0.3"]
        transport: [jsonrpc, rest]
        requires_behaviors: [echo]
        steps:
          - id: send
            operation: send_message
            params:
              message:
                role: ROLE_USER
                parts: [{text: echo}, {data: {one: 1, big: 9007199254740993}}]
            expect: {body: {task: {artifacts: [{parts: [{text: echo}, {data: {one: {type: integer}, big: 9007199254740993}}]}]}}}

      - id: DATA-013
        name: Half a megabyte of text is returned whole, or refused
        level: must
        requirement: content-intact
        versions: ["1.0", "0.3"]
        requires_behaviors: [echo]
        steps:
          - id: send
            operation: send_message
            params: {message: {role: ROLE_USER, parts: [{text: "{{$text:500000}}"}]}, configuration: {historyLength: 0}}
            expect: {body: {task: {artifacts: {joined_text: "{{$text:500000}}"}}}}
            or_error: {}

      - id: DATA-014
        name: Line ends in text survive a stream
        level: must
        requirement: content-intact
        versions: ["1.0", "0.3"]
        requires_behaviors: [echo]
        steps:
          - id: stream
            operation: send_streaming_message
            params: {message: {role: ROLE_USER, parts: [{text: "a\n\ndata: b\r\n\r\n: c\u2028"}]}}
            expect: {body: {task: {artifacts: {joined_text: "a\n\ndata: b\r\n\r\n: c\u2028"}}}}
