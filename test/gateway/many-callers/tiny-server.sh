# A stdio server of the handshake era that starts within a few milliseconds. The tool "pid" gives
# the id of its process, and the tool "hold" reports progress and never answers.
answer() { printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$1"; }

while read -r line; do
  id=${line#*\"id\":}
  id=${id%%[,\}]*}
  case $line in
    *'"method":"notifications/'*) ;;
    *'"method":"initialize"'*)
      answer '"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"tiny","version":"1"}}' ;;
    *'"name":"pid"'*) answer '"result":{"content":[{"type":"text","text":"'$$'"}]}' ;;
    *'"name":"hold"'*)
      token=${line#*\"progressToken\":}
      printf '{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":%s,"progress":1}}\n' "${token%%[,\}]*}" ;;
    *) answer '"error":{"code":-32601,"message":"Method not found"}' ;;
  esac
done
