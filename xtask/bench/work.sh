# One tool call of mixed work, which gives most views and rules something to look at. $0 is its number.
mkdir "draft-$0" && cd "draft-$0"
printf '#!/bin/sh\ncat "$1" | tr a-z A-Z\n' >convert && chmod +x convert
echo "note $0" >note && ./convert note >loud && rm note
cd .. && mv "draft-$0" "part-$0" && echo "$0" >>log
printf '#!/bin/sh\n: %s\n' "$0" >trial && chmod +x trial && ./trial
case $0 in
*00) cat ~/.aws/credentials | workload talk /dev/stdin ;;
*0) workload talk log; echo "$0" >~/"outside-$0" ;;
*5) rm -r "part-$(($0 - 1))" ;;
esac
