credentials:
  demo_office_token: {type: api_token, token: "DEMO_TOKEN"}

connectors:
  demo_orders: {type: http, base_url: "http://127.0.0.1:DEMO_PORT/orders", timeout_seconds: 15}
  demo_crm: {type: http, base_url: "http://127.0.0.1:DEMO_PORT/crm", timeout_seconds: 15}
  demo_office:
    type: http
    base_url: "http://127.0.0.1:DEMO_PORT/office"
    auth: demo_office_token
    timeout_seconds: 15

tools:
  - tool_id: order_query
    name: Look up an order
    description: Look up one order's status and items. Use it when you have the order's number.
    resource: crm://order/detail
    tags: [order]
    input_schema:
      type: object
      properties:
        order_no: {type: string, description: "The order's number, such as A1001."}
      required: [order_no]
    examples: [{order_no: A1001}]
    summary: "Order {order_no} is {status}"
    hints: {404: Check the order number with order_search.}
    transport: {connector: demo_orders, method: GET, path: "/orders/{order_no}"}

  - tool_id: order_search
    name: Search orders
    description: List orders by customer or status. Use it when you do not have the order's number.
    resource: crm://order/list
    tags: [order]
    lane: inline
    input_schema:
      type: object
      properties:
        customer: {type: string, description: "A customer's id, such as C2."}
        status: {enum: [paid, shipped, delivered, refunded], description: Only orders in this state.}
    transport: {connector: demo_orders, method: GET, path: /orders}

  - tool_id: order_create
    name: Create an order
    description: Create an order. Use it once the customer has confirmed what they want.
    resource: crm://order/create
    action: write
    tags: [order]
    input_schema:
      type: object
      properties:
        customer: {type: string, description: "A customer's id, such as C2."}
        sku: {type: string, description: "The product, such as SKU-3."}
        qty: {type: integer, minimum: 1, maximum: 50, description: How many.}
      required: [customer, sku]
    examples: [{customer: C2, sku: SKU-3, qty: 2}]
    inject: {requested_by: agent.name}
    lock: '"customer/" + args.customer'
    summary: "Created order {order_no}"
    transport: {connector: demo_orders, method: POST, path: /orders}

  - tool_id: order_refund
    name: Refund an order
    description: Pay back part or all of an order. Use it when a customer is owed money.
    resource: crm://order/refund
    action: write
    tags: [order, money]
    input_schema:
      type: object
      properties:
        order_no: {type: string, description: "The order's number, such as A1001."}
        amount: {type: number, exclusiveMinimum: 0, description: How much to pay back.}
      required: [order_no, amount]
    examples: [{order_no: A1002, amount: 20}]
    summary: "Refunded {amount} of order {order_no}"
    transport: {connector: demo_orders, method: POST, path: "/orders/{order_no}/refund"}

  - tool_id: customer_get
    name: Look up a customer
    description: Get a customer's name, tier and contacts. Use it when you have the customer's id.
    resource: crm://customer/detail
    tags: [customer]
    input_schema:
      type: object
      properties:
        id: {type: string, description: "A customer's id, such as C2."}
      required: [id]
    examples: [{id: C2}]
    summary: "{name} is a {tier} customer"
    transport: {connector: demo_crm, method: GET, path: "/customers/{id}"}

  - tool_id: account_create
    description: Create an account in the identity service. Use it when someone joins.
    action: write
    tags: [office]
    input_schema:
      type: object
      properties:
        name: {type: string, description: "The person's name, such as New Starter."}
      required: [name]
    safe_to_retry: [503]
    summary: "Created the account {login}"
    transport: {connector: demo_office, method: POST, path: /accounts}

  - tool_id: account_disable
    description: Disable an account. Use it when someone leaves, or an account was made by mistake.
    action: write
    tags: [office]
    input_schema:
      type: object
      properties:
        login: {type: string, description: "The account, such as new.starter."}
      required: [login]
    transport: {connector: demo_office, method: POST, path: "/accounts/{login}/disable"}

  - tool_id: ticket_create
    description: File a ticket. Use it when work has to be tracked.
    action: write
    tags: [office]
    input_schema:
      type: object
      properties:
        title: {type: string, description: "What is to be done, such as Release 2.4."}
      required: [title]
    summary: "Filed {key}"
    transport: {connector: demo_office, method: POST, path: /tickets}

  - tool_id: ticket_update
    description: Set a ticket's status. Use it when its work is done or dropped.
    action: write
    tags: [office]
    input_schema:
      type: object
      properties:
        key: {type: string, description: "The ticket, such as OPS-101."}
        status: {enum: [open, done, dropped], description: The new status.}
      required: [key, status]
    summary: "{key} is {status}"
    transport: {connector: demo_office, method: POST, path: "/tickets/{key}"}

  - tool_id: hr_notify
    description: Send a message to HR. Use it when someone joins or leaves.
    action: write
    tags: [office]
    input_schema:
      type: object
      properties:
        message: {type: string, maxLength: 500, description: What HR should know.}
      required: [message]
    transport: {connector: demo_office, method: POST, path: /hr/messages}

  - tool_id: deploy_trigger
    description: Deploy a version. Use it when a release is ready.
    action: write
    input_schema:
      type: object
      properties:
        env: {enum: [staging, production], description: Where to deploy.}
        version: {type: string, description: "The version, such as 2.4."}
      required: [env, version]
    summary: "Deployed {version} to {env}"
    transport: {connector: demo_office, method: POST, path: /deployments}

  - tool_id: ask_analyst
    description: Ask the analyst, another agent. Use it when a question is about several orders.
    action: read
    tags: [order]
    transport: {type: agent, agent: order_analyst}

workflows:
  - tool_id: onboarding
    description: Create an account, close its ticket and tell HR. Use it when someone joins.
    tags: [office]
    input_schema:
      type: object
      properties:
        name: {type: string, description: "The person's name, such as New Starter."}
        ticket: {type: string, description: "The request's ticket, such as OPS-100."}
      required: [name, ticket]
    examples: [{name: Third Starter, ticket: OPS-98}]
    steps:
      - id: account
        tool: account_create
        arguments: {name: args.name}
        retries: 2
        undo: {tool: account_disable, arguments: {login: steps.account.data.login}}
      - id: ticket
        needs: [account]
        tool: ticket_update
        arguments: {key: args.ticket, status: '"done"'}
      - id: tell_hr
        needs: [account]
        tool: hr_notify
        arguments: {message: 'args.name + " can log in as " + steps.account.data.login'}
    result: '{"login": steps.account.data.login}'
    summary: "{name} can log in as {login}"

  - tool_id: release
    description: File a ticket, then deploy to staging and production. Use it to ship a version.
    input_schema:
      type: object
      properties:
        version: {type: string, description: "The version, such as 2.4."}
      required: [version]
    examples: [{version: "2.5"}]
    steps:
      - id: ticket
        tool: ticket_create
        arguments: {title: '"Release " + args.version'}
        undo: {tool: ticket_update, arguments: {key: steps.ticket.data.key, status: '"dropped"'}}
      - {id: staging, tool: deploy_trigger, arguments: {env: '"staging"', version: args.version}}
      - {id: production, tool: deploy_trigger, arguments: {env: '"production"', version: args.version}}
      - {id: close, tool: ticket_update, arguments: {key: steps.ticket.data.key, status: '"done"'}}
    result: '{"ticket": steps.ticket.data.key}'
    summary: "Released {version} under {ticket}"

models:
  demo: {base_url: "http://127.0.0.1:DEMO_PORT/model"}

agents:
  - {name: marketing_assistant, groups: [marketing], description: Answers questions about orders.}
  - {name: support_bot, groups: [support], acts_for: ["user:*"], description: Helps customers and staff.}
  - name: order_analyst
    groups: [marketing]
    description: Looks into orders for other agents.
    endpoint: {protocol: openai, url: "http://127.0.0.1:DEMO_PORT/analyst"}
  - name: nightly_report
    groups: [marketing]
    description: Repeats a call that fails, and so is suspended.
    runaway: {identical_failures: 3}

users:
  - {id: demo_user, groups: [support]}

policies:
  - name: marketing_reads_orders
    principals: ["group:marketing"]
    permissions:
      - resource: crm://order/*
        action: read
        field_filter: [order_no, status, items.sku]
        rate_limit: 100/min
      - {resource: crm://customer/*, action: read, field_filter: [id, name, tier]}

  - name: analyst_uses_the_model
    principals: ["agent:order_analyst"]
    permissions:
      - {resource: "model://demo", action: execute}

  - name: support_handles_orders
    principals: ["group:support"]
    permissions:
      - {resource: crm://*, action: read}
      - {resource: ask_analyst, action: read}
      - {resource: "model://demo", action: execute}
      - {resource: order_create, action: write}
      - {resource: order_refund, action: write, when: args.amount <= 100}
      - {resource: order_refund, action: write, when: args.amount > 100, approval: true}

  - name: support_runs_the_office
    principals: ["group:support"]
    permissions:
      - {resource: ["tag:office", release], action: write}
      - {resource: deploy_trigger, action: write, when: 'args.env == "staging"'}
      - {resource: deploy_trigger, action: write, when: 'args.env == "production"', approval: true}
