/** The Chinese descriptions of the built-in event types, by name. */
export const zhEventTypes: Record<string, string> = {
  'payment.succeeded': '支付已确认并完成。',
  'payment.failed': '支付未能完成。',
  'payment.expired': '支付已超时。',
  'payment.refunded': '款项已退还给付款人。',
  'payment.paid': '款项已到账。',
  'payment.reversed': '此前通知的支付已被撤销。',
  'payment.underpaid': '到账金额少于应付金额。',
  'webhook.test': '仅由“发送测试”产生，与端点订阅的事件无关。',
  'endpoint.failing': '连续五次尝试均失败。',
  'endpoint.slow': '端点的 p95 响应时间超过 4 秒。',
  'endpoint.recovered': '持续失败或响应慢的端点已恢复正常。',
  'endpoint.disabled': '端点已停用。',
  'endpoint.secret_stale': '签名密钥已使用 90 天。',
  'endpoint.certificate_expiring': '端点的客户端证书或 CA 证书将在 30 天内到期。',
  'delivery.failed': '某次投递的重试周期已结束，仍未收到 2xx 响应。',
};
