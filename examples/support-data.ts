// Sample data for the support desk. Each call gives a fresh copy.
export function supportData() {
  return {
    tickets: [
      { id: "T1", order: "A1", status: "open", subject: "The kettle arrived damaged" },
      { id: "T2", order: "A2", status: "open", subject: "Where is my parcel?" },
      { id: "T3", order: "A3", status: "closed", subject: "Charged twice for one order" },
    ],
    orders: new Map([
      ["A1", { id: "A1", item: "Kettle", total: 49, status: "delivered" }],
      ["A2", { id: "A2", item: "Desk lamp", total: 32, status: "shipped" }],
      ["A3", { id: "A3", item: "Notebook", total: 8, status: "refunded" }],
    ]),
    policies: new Map([
      ["refunds", "Damaged goods are refunded in full within 30 days of delivery."],
      ["shipping", "Parcels arrive within 5 working days. After 10, we send a replacement."],
    ]),
    followups: [] as { id: string; ticket: string; note: string; priority: string }[],
  };
}
