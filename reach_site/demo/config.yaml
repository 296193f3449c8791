connectors:
  demo_orders: {type: http, base_url: "http://127.0.0.1:DEMO_PORT/orders", timeout_seconds: 15}
  demo_crm: {type: http, base_url: "http://127.0.0.1:DEMO_PORT/crm", timeout_seconds: 15}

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

agents:
  - {name: marketing_assistant, groups: [marketing], description: Answers questions about orders.}
  - {name: support_bot, groups: [support], acts_for: ["user:*"], description: Handles support requests.}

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

  - name: support_handles_orders
    principals: ["group:support"]
    permissions:
      - {resource: crm://*, action: read}
      - {resource: order_create, action: write}
      - {resource: order_refund, action: write, when: args.amount <= 100}
      - {resource: order_refund, action: write, when: args.amount > 100, approval: true}
