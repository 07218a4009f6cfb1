import type { EmailKind } from '../domain/email.ts';
import type { AttemptErrorCode, Language } from '../domain/enums.ts';

interface EmailText {
  kinds: Record<EmailKind, { subject: string; advice: string }>;
  errors: Record<AttemptErrorCode, string>;
  describeStatus(code: number): string;
  labels: Record<'merchant' | 'endpoint' | 'cause' | 'expiry' | 'link', string>;
}

export const EMAIL_TEXTS: Record<Language, EmailText> = {
  en: {
    kinds: {
      failing: {
        subject: 'Your webhook endpoint is failing',
        advice:
          'Its last five requests failed. Deliveries are retried for a limited time. Fix the cause, then use Recover for any that have failed.',
      },
      disabled: {
        subject: 'Your webhook endpoint was disabled',
        advice:
          'It receives no events now, but they are still stored. Fix the cause, enable the endpoint, then use Recover.',
      },
      recovered: {
        subject: 'Your webhook endpoint has recovered',
        advice: 'It is no longer failing. Use Recover to send any deliveries that failed or were skipped meanwhile.',
      },
      secret_stale: {
        subject: 'Your signing secret is due for rotation',
        advice: 'The secret still works. Rotate it with an overlap, so that your receiver keeps working.',
      },
      certificate_expiring: {
        subject: 'A certificate of your webhook endpoint expires soon',
        advice: 'Requests will fail once it has expired. Replace it in the endpoint’s TLS settings.',
      },
    },
    errors: {
      timeout: 'The request timed out.',
      dns: 'The host name could not be resolved.',
      tls: 'The TLS handshake failed.',
      connection: 'The connection failed.',
      blocked_address: 'The host has no public IP address.',
      invalid_response: 'The response was not valid HTTP.',
      redirect: 'The server responded with a redirect, which is not followed.',
      oauth2: 'No OAuth2 access token could be obtained.',
    },
    describeStatus: (code) => `The server responded with HTTP ${code}.`,
    labels: {
      merchant: 'Account: ',
      endpoint: 'Endpoint: ',
      cause: 'Cause: ',
      expiry: 'Expires: ',
      link: 'Open the endpoint',
    },
  },
  'zh-CN': {
    kinds: {
      failing: {
        subject: '您的 Webhook 端点持续失败',
        advice: '最近五次请求均已失败。投递只会在有限时间内重试。请排除故障，然后用“恢复”补发已失败的投递。',
      },
      disabled: {
        subject: '您的 Webhook 端点已被停用',
        advice: '该端点目前不再接收事件，但事件仍会保存。请排除故障并启用端点，然后用“恢复”补发。',
      },
      recovered: {
        subject: '您的 Webhook 端点已恢复正常',
        advice: '该端点已不再失败。可用“恢复”补发此前失败或被跳过的投递。',
      },
      secret_stale: {
        subject: '您的签名密钥需要轮换',
        advice: '当前密钥仍然有效。请在轮换时设置重叠期，以免接收端中断。',
      },
      certificate_expiring: {
        subject: '您的 Webhook 端点证书即将到期',
        advice: '证书到期后请求将会失败。请在端点的 TLS 设置中更换证书。',
      },
    },
    errors: {
      timeout: '请求超时。',
      dns: '无法解析主机名。',
      tls: 'TLS 握手失败。',
      connection: '连接失败。',
      blocked_address: '该主机没有公网 IP 地址。',
      invalid_response: '响应不是有效的 HTTP。',
      redirect: '服务器返回了重定向，系统不会跟随。',
      oauth2: '无法获取 OAuth2 访问令牌。',
    },
    describeStatus: (code) => `服务器返回了 HTTP ${code}。`,
    labels: { merchant: '账户：', endpoint: '端点：', cause: '原因：', expiry: '到期时间：', link: '查看端点' },
  },
};
