"""Designate."""

RESOURCES = {
    "dns_quota_v2": "dns.quotas:DnsQuotas",
    "dns_recordset_v2": "dns.record_sets:RecordSet",
    "dns_transfer_accept_v2": "dns.transfers:TransferAccept",
    "dns_transfer_request_v2": "dns.transfers:TransferRequest",
    "dns_zone_share_v2": "dns.shares:Share",
    "dns_zone_v2": "dns.zones:Zone",
}
DATA_SOURCES = {
    "dns_zone_share_v2": "dns.shares:ShareSearch",
    "dns_zone_v2": "dns.zones:ZoneSearch",
}
